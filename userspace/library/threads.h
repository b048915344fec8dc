/* SPDX-License-Identifier: MIT */
/*
 * A timer for each of the program's threads, which runs on that thread's CPU time and signals it
 * alone. Signals must be blocked in every call.
 */
#ifndef KSAMPLER_LIBRARY_THREADS_H
#define KSAMPLER_LIBRARY_THREADS_H

#include "library/system.h"

struct thread {
	pid_t tid;		  /* 0 if the place is free */
	int timer;		  /* -1 once the thread is on its way out */
	int64_t counted_until;	  /* the CPU time that samples have accounted for */
	uint64_t running_periods; /* of wall time, which its next sample stands for */
	uint64_t fork_periods;	  /* spent on a fork that signals keep restarting */
	bool passed_filter;
	uint64_t *stack; /* its last sample's, with room for MAX_DEPTH; NULL before the first */
	size_t depth;
	const void *routine; /* that it was created with, if that was seen */
	unsigned int last_scan;
	struct thread *next;
};

/* Begins with the threads that there are. Sets errno on failure. */
bool threads_start(int64_t period, int signal);

/* A child has inherited no timers, and must delete none: their numbers may be the program's. */
void threads_stop(bool has_timers);

struct scan_result {
	size_t threads;
	size_t strangers; /* that had not announced themselves */
};

/* Gives timers to new threads, and forgets those that have gone. Calls must not overlap. */
struct scan_result threads_scan(void);

/* A thread announces itself, and its end. routine may be NULL. */
void threads_enter(const void *routine);
void threads_leave(struct thread *thread);

/* The calling thread, if it has a timer; or NULL. */
struct thread *threads_self(void);

/* The calling thread, if the signal came from its timer; or NULL. */
struct thread *threads_signalled(const siginfo_t *info);

/*
 * How many whole periods the thread has run since this was last asked. The kernel looks
 * at timers on its tick alone, so above that rate all but one of them are overruns.
 */
uint64_t thread_take_periods(struct thread *thread);
uint64_t thread_uncounted_periods(const struct thread *thread);

/* The same, at its end; but 0 if they are so many that it must have had the signal blocked. */
uint64_t thread_take_last_periods(struct thread *thread);

bool thread_has_signal_blocked(const struct thread *thread);

/* Returns false if there is no memory for its stack. */
bool thread_reserve_stack(struct thread *thread);

/* Keeps its timer quiet for this much CPU time. */
void thread_postpone(const struct thread *thread, int64_t time);

/* For the one caller of threads_scan: the thread after this one, or for NULL the first. */
struct thread *threads_next(struct thread *thread);

#endif
