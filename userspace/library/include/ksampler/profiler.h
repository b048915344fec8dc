/* SPDX-License-Identifier: MIT */
/*
 * libksampler-profiler: a program profiles itself, with no privilege. The functions, structures
 * and file format are compatible with those of gperftools' libprofiler.
 *
 *	ProfilerStart("phase.prof");
 *	work();
 *	ProfilerStop();
 *
 * Build with the flags from `pkg-config --cflags --libs ksampler-profiler`, and read the result
 * with `ksampler report -i phase.prof` or pprof. Any thread may call any function.
 */
#ifndef KSAMPLER_PROFILER_H
#define KSAMPLER_PROFILER_H

#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Zero it, and then set what you need. */
struct ProfilerOptions {
	/* Keeps a sample by returning non-zero. It runs in a signal handler, on that thread. */
	int (*filter_in_thread)(void *argument);
	void *filter_in_thread_arg;
};

/* All zeroes while the profiler is off. */
struct ProfilerState {
	int enabled;
	time_t start_time;
	char profile_name[1024];
	int samples_gathered;
};

/*
 * Samples every thread into this file, which it replaces. Returns non-zero on success. On
 * failure, as when it is on already, it says why on standard error. options may be NULL.
 */
int ProfilerStart(const char *path);
int ProfilerStartWithOptions(const char *path, const struct ProfilerOptions *options);

/* Completes the file. exit() does the same. Does nothing while the profiler is off. */
void ProfilerStop(void);

/* Brings the file up to date now, as also happens every second. */
void ProfilerFlush(void);

void ProfilerGetCurrentState(struct ProfilerState *state);

/* Non-zero while the profiler is on. */
int ProfilingIsEnabledForAllThreads(void);

/* Never needed: threads are found by themselves. */
void ProfilerRegisterThread(void);

/* These do nothing, as in gperftools. */
void ProfilerEnable(void);
void ProfilerDisable(void);

/*
 * Stores up to max_depth addresses, innermost first, and returns how many. With a signal
 * handler's ucontext_t they begin at the interrupted instruction, and skip_count is ignored. With
 * NULL they begin in the caller, less skip_count frames. It is async-signal-safe.
 */
int ProfilerGetStackTrace(void **result, int max_depth, int skip_count, const void *context);

#ifdef __cplusplus
}
#endif

#endif
