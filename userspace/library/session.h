/* SPDX-License-Identifier: MIT */
/* Profiling into a file, from start to stop. Any thread may call these. */
#ifndef KSAMPLER_LIBRARY_SESSION_H
#define KSAMPLER_LIBRARY_SESSION_H

#include "library/include/ksampler/profiler.h"
#include "library/system.h"

/* stem and suffix are as for profile_file_open. It complains of a failure. */
bool session_start(const char *path, const struct ProfilerOptions *options, const char *stem,
		   const char *suffix);

/* Returns whether it was on. */
bool session_stop(void);

bool session_is_on(void);
void session_flush(void);
void session_get_state(struct ProfilerState *state);

/* Call it after the sampler's handler. */
void session_in_child(void);

#endif
