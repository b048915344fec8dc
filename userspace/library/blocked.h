/* SPDX-License-Identifier: MIT */
/*
 * Wall time, for CPUPROFILE_REALTIME. A signal would end a blocked thread's system call, so its
 * stack is read from outside. A running thread's share is left for its own timer to collect.
 */
#ifndef KSAMPLER_LIBRARY_BLOCKED_H
#define KSAMPLER_LIBRARY_BLOCKED_H

#include "library/output.h"

/* With a filter, a blocked thread counts only if its last sample passed it. */
void blocked_look(const struct output *output, uint64_t periods, bool has_filter);

#endif
