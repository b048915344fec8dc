/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The running processes and threads that the user named. A zeroed set is empty. */
#ifndef KSAMPLER_PROCESS_TARGETS_H
#define KSAMPLER_PROCESS_TARGETS_H

#include "base/array.h"
#include "base/error.h"

struct target {
	uint32_t id;
	uint32_t pid;
	bool is_thread;
	uint64_t start_time;
};

struct targets {
	ARRAY(struct target) list;
};

/*
 * Fails unless all are running; verb is what then cannot be done, such as "sample". Among the
 * processes, a thread's id is changed to its process's.
 */
MUST_USE struct error *targets_init(struct targets *targets, id_array *processes, id_array *threads,
				    const char *verb);
void targets_deinit(struct targets *targets);

/* Drops those that have exited, as far as it takes to find one that runs. */
bool targets_any_alive(struct targets *targets);

#endif
