/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What /proc has on one task, since it began. The readers fail if the task has gone. */
#ifndef KSAMPLER_COUNTERS_TASK_FILES_H
#define KSAMPLER_COUNTERS_TASK_FILES_H

#include "base/array.h"
#include "counters/figures.h"

/*
 * Sets the times and faults of a process, with its dead threads; or those of a single thread.
 * *family_time is its CPU time with that of the children that a process has reaped.
 */
bool task_files_read_stat(uint32_t id, bool is_thread, struct figures *figures,
			  uint64_t *start_ticks, double *family_time);

/* Sets what is kept for each thread. It opens only the files that the wanted figures need. */
bool task_files_read_thread(uint32_t pid, uint32_t tid, figure_set wanted, struct figures *figures);

/* Appends the processes that this thread is the parent of. */
void task_files_list_children(uint32_t pid, uint32_t tid, id_array *pids);

#endif
