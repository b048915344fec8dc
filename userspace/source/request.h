/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to sample, and how. */
#ifndef KSAMPLER_SOURCE_REQUEST_H
#define KSAMPLER_SOURCE_REQUEST_H

#include "base/array.h"
#include "base/clock.h"
#include "host/cpus.h"

#define MAX_FREQUENCY 20000
/* With frame pointers, this much stack is copied to find the callers of leaves that have none. */
#define CHAIN_STACK_BYTES 512

enum backend {
	BACKEND_AUTO,
	BACKEND_MODULE,
	BACKEND_PERF,
};

struct request {
	enum backend backend;
	unsigned int frequency;
	bool frame_pointers;
	struct cpus cpus;
	/* With no processes and no threads, every task is sampled. */
	id_array processes;
	id_array threads;
	bool starts_at_exec; /* the one process is a command that has yet to exec */
};

static inline bool request_takes_all(const struct request *request)
{
	return !request->processes.count && !request->threads.count;
}

static inline uint64_t request_period(const struct request *request)
{
	return (SECOND + request->frequency / 2) / request->frequency;
}

/* What a source has to account for. */
struct source_counts {
	uint64_t lost;
	uint64_t missed;	  /* periods in which the timer could not fire */
	uint64_t target_cpu_time; /* 0 if it is not known */
};

#endif
