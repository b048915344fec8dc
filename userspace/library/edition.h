/* SPDX-License-Identifier: MIT */
/* What differs between the library that programs link and the copy that ksampler carries. */
#ifndef KSAMPLER_LIBRARY_EDITION_H
#define KSAMPLER_LIBRARY_EDITION_H

#include "library/system.h"

typedef void fork_handler(void);

/* Registers the handlers, and loads libunwind. Returns whether CPUPROFILE is to be heeded. */
bool edition_begin(fork_handler *before, fork_handler *in_parent, fork_handler *in_child);

#endif
