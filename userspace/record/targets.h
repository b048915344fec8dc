/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The running processes and threads that the user named. A zeroed set is empty. */
#ifndef KSAMPLER_RECORD_TARGETS_H
#define KSAMPLER_RECORD_TARGETS_H

#include "base/error.h"
#include "source/request.h"

struct target {
	uint32_t id;
	uint32_t pid;
	bool is_thread;
	uint64_t start_time;
};

struct targets {
	ARRAY(struct target) list;
};

/* Fails unless all of the request's are running. In its processes, a thread stands for its own. */
MUST_USE struct error *targets_init(struct targets *targets, struct request *request);
void targets_deinit(struct targets *targets);

/* Drops those that have exited, as far as it takes to find one that runs. */
bool targets_any_alive(struct targets *targets);

#endif
