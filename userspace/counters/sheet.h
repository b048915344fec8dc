/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All the counts of one span, or their means over repeats. */
#ifndef KSAMPLER_COUNTERS_SHEET_H
#define KSAMPLER_COUNTERS_SHEET_H

#include "counters/count.h"
#include "counters/counter.h"

struct sheet {
	const counter_array *counters;
	size_t columns;	      /* one, or one for each CPU */
	struct count *counts; /* by counter and column */
	struct count elapsed; /* in nanoseconds, as are the rest */
	double end;	      /* of an interval, since counting began */
	/* What the counts of steal-time and throttled-periods are a part of, by column; or NAN. */
	double *capacities;
	double periods;
	double cpu_limit; /* the tightest, in CPUs; or 0 */
	unsigned int runs;
	struct tally *tallies;
};

void sheet_init(struct sheet *sheet, const counter_array *counters, size_t columns);
void sheet_deinit(struct sheet *sheet);

static inline struct count *sheet_count(const struct sheet *sheet, size_t counter, size_t column)
{
	return &sheet->counts[counter * sheet->columns + column];
}

/* Makes the sheet the mean of the runs so far. A run that lacks a count is no part of its mean. */
void sheet_add_run(struct sheet *sheet, const struct sheet *run);

#endif
