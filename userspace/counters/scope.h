/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is counted. */
#ifndef KSAMPLER_COUNTERS_SCOPE_H
#define KSAMPLER_COUNTERS_SCOPE_H

#include "base/array.h"
#include "host/cpus.h"

enum scope_kind {
	SCOPE_COMMAND, /* one process that has yet to exec, and all that it starts */
	SCOPE_TASKS,   /* running processes and all that they start, and single threads */
	SCOPE_CPUS,
	SCOPE_CGROUP, /* on the CPUs */
};

struct scope {
	enum scope_kind kind;
	id_array processes;
	id_array threads;
	char *cgroup; /* as cgroup_resolve gives it */
	struct cpus cpus;
	bool is_some_cpus; /* online ones are left out */
	bool per_cpu;	   /* each CPU has counts of its own */
};

static inline bool scope_is_on_cpus(const struct scope *scope)
{
	return scope->kind == SCOPE_CPUS || scope->kind == SCOPE_CGROUP;
}

#endif
