/* SPDX-License-Identifier: MIT */
/*
 * gperftools' own library, when this one is preloaded into a program that links it. The program's
 * calls come here, but that library has been initialised first, and has read the environment.
 */
#ifndef KSAMPLER_LIBRARY_PEER_H
#define KSAMPLER_LIBRARY_PEER_H

#include "library/include/ksampler/profiler.h"
#include "library/system.h"

/* Looks for it. If it is profiling it is stopped, and state tells what it was doing. */
void peer_relieve(struct ProfilerState *state);

/* Whether nothing handles the signal, or only that library. */
bool signal_is_free(int number);

#endif
