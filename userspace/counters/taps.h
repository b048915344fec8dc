/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The open perf events behind the counters: one for each counter, thread or CPU, and PMU. */
#ifndef KSAMPLER_COUNTERS_TAPS_H
#define KSAMPLER_COUNTERS_TAPS_H

#include "base/notes.h"
#include "counters/count.h"
#include "counters/counter.h"
#include "counters/scope.h"

/* As read() gives it. */
struct tap_reading {
	uint64_t value;
	uint64_t enabled;
	uint64_t running;
};

struct tap {
	int descriptor;
	size_t counter;
	size_t column;
	bool is_leader;
	bool is_twin; /* a task's on a further kind of core: enabled for the same time as the first
		       */
	struct tap_reading last;
};

/* Zeroed, it has none. */
struct taps {
	ARRAY(struct tap) list;
	size_t columns;
	struct tap_reading *sums; /* of the last span, by counter and column */
};

/*
 * Opens the events, disabled; a command's start when it execs. One that cannot be opened gets its
 * failure, and is not tried again. Only what stops them all is an error. Deinit it even then.
 */
MUST_USE struct error *taps_open(struct taps *taps, counter_array *counters,
				 const struct scope *scope, struct notes *notes);
void taps_deinit(struct taps *taps);

void taps_enable(const struct taps *taps);

/* Ends a span, and begins the next. */
void taps_read(struct taps *taps, const counter_array *counters);

/* Of the last span, scaled for the time that it was off the PMU; not yet to its unit. */
struct count taps_count(const struct taps *taps, const counter_array *counters, size_t counter,
			size_t column);

#endif
