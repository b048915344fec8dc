/* SPDX-License-Identifier: MIT */
/* Profiling that CPUPROFILE asks for: from the start, or toggled by CPUPROFILESIGNAL. */
#ifndef KSAMPLER_LIBRARY_AUTOMATIC_H
#define KSAMPLER_LIBRARY_AUTOMATIC_H

#include "library/system.h"

void automatic_begin(void);

/* Call it after the session's handler. */
void automatic_in_child(void);

#endif
