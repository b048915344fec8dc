/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a group of events is opened: on which threads or CPUs, and on which PMUs. */
#ifndef KSAMPLER_COUNTERS_PLACES_H
#define KSAMPLER_COUNTERS_PLACES_H

#include "counters/counter.h"
#include "counters/scope.h"
#include "host/pmus.h"

/* perf_event_open's arguments for one thread or CPU. */
struct place {
	int target; /* a thread, a cgroup's descriptor, or -1 */
	int cpu;
	size_t column;
	bool inherits;
};

typedef ARRAY(struct place) place_array;

/* The threads that the scope has now, in order; or its CPUs. cgroup is a descriptor, or -1. */
void places_list(place_array *places, const struct scope *scope, int cgroup);

/* One of the PMUs that share a group's work: a kind of core, or a numbered box. */
struct part {
	char *pmu; /* NULL where there is no choice to make */
	uint32_t type;
	enum pmu_reach reach;
	struct cpus cpus;
};

typedef ARRAY(struct part) part_array;

/* Gives one at the least. Returns whether they leave out some kinds of core. */
bool parts_list(part_array *parts, const struct counter *members, size_t count);
void parts_deinit(part_array *parts);

/* The attr that opens the event on that part. */
struct perf_event_attr part_describe(const struct part *part, const struct event_spec *spec);

#endif
