/* SPDX-License-Identifier: MIT */
/* What differs between the library that programs link and the copy that ksampler carries. */
#ifndef KSAMPLER_LIBRARY_EDITION_H
#define KSAMPLER_LIBRARY_EDITION_H

#include "library/system.h"

/* Loads libunwind. Returns true if it has also begun to sample, and CPUPROFILE is to be ignored. */
bool edition_begin(void);

#endif
