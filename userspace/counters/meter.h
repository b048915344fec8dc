/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A scope's figures over a span of time, each from the best source that the scope has. */
#ifndef KSAMPLER_COUNTERS_METER_H
#define KSAMPLER_COUNTERS_METER_H

#include <sys/resource.h>

#include "counters/cgroup_figures.h"
#include "counters/count.h"
#include "counters/scope.h"
#include "counters/task_figures.h"

struct meter {
	const struct scope *scope;
	figure_set wanted;
	bool has_watch;
	struct task_watch watch;
	double used_before_exec;
	struct cgroup_sources cgroups;
	uint64_t start;
	uint64_t next_look;
	size_t columns; /* one, or one for each CPU */
	struct figures *before;
	struct figures *now;
	bool is_exact; /* FIGURE_USED is not in clock ticks */
};

/* Begins the first span. The scope must outlive the meter. */
void meter_init(struct meter *meter, const struct scope *scope, figure_set wanted);
void meter_deinit(struct meter *meter);

/* Looks at the tasks if that is due, and returns when it next is. */
uint64_t meter_poll(struct meter *meter);

/* Ends a span, and begins the next. A command that has exited must not have been reaped yet. */
void meter_read(struct meter *meter);

/*
 * For a command's only span: replaces all that rusage knows better. A zombie may still be on a
 * CPU, so what the watch saw is held against the usage from just before it looked.
 */
void meter_take_rusage(struct meter *meter, const struct rusage *usage,
		       const struct rusage *before_look);

/* Of the last span, which took this long; in the figure's own unit. */
struct count meter_count(const struct meter *meter, enum figure figure, size_t column,
			 uint64_t elapsed);

#endif
