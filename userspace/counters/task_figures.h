/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The figures of processes and threads, from /proc. The kernel forgets most of them when a task
 * exits, so a watch looks every so often and adds up what has changed. It follows the children that
 * its processes start, and tells how much CPU time went to tasks that it never saw.
 */
#ifndef KSAMPLER_COUNTERS_TASK_FIGURES_H
#define KSAMPLER_COUNTERS_TASK_FIGURES_H

#include "base/array.h"
#include "counters/figures.h"

struct watched;
typedef ARRAY(struct watched) watched_array;

struct task_watch {
	figure_set wanted;
	watched_array processes; /* by id, as are the threads */
	watched_array threads;
	id_array single_threads;
	uint64_t start_ticks; /* since boot */
	uint64_t last_look;
	bool has_looked;
	struct figures totals; /* since the first look */
};

/* Takes the first look. */
void task_watch_init(struct task_watch *watch, figure_set wanted, const id_array *processes,
		     const id_array *threads);
void task_watch_deinit(struct task_watch *watch);

void task_watch_look(struct task_watch *watch);

/* The CPU time that a thread had used at the last look, or NAN. */
double task_watch_used(const struct task_watch *watch, uint32_t tid);

#endif
