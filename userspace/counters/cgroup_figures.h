/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The figures that cgroups keep, since they were made. Zeroed sources are none. */
#ifndef KSAMPLER_COUNTERS_CGROUP_FIGURES_H
#define KSAMPLER_COUNTERS_CGROUP_FIGURES_H

#include "base/array.h"
#include "counters/figures.h"
#include "host/cgroups.h"

/* Of cgroup v1, as last read. */
struct cgroup_split {
	double user_ticks, system_ticks, used;
	double user, system; /* the parts of used */
};

struct cgroup_sources {
	struct cgroup_folder time;
	struct cgroup_split split;
	struct cgroup_folder memory;
	ARRAY(struct cgroup_folder) limited;
	double tightest_limit; /* in CPUs */
};

/* For a cgroup that is the target. */
void cgroup_sources_add_named(struct cgroup_sources *sources, const char *cgroup);

/* For a process that is: only the CPU limits on it count, its own cgroup's and those above. */
void cgroup_sources_add_limits(struct cgroup_sources *sources, uint32_t pid);

void cgroup_sources_deinit(struct cgroup_sources *sources);

/* Sets those that the sources have, and leaves the others. */
void cgroup_figures_read(struct cgroup_sources *sources, struct figures *figures);

#endif
