/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One number to show, or the reason that there is none. */
#ifndef KSAMPLER_COUNTERS_COUNT_H
#define KSAMPLER_COUNTERS_COUNT_H

#include "base/common.h"

enum count_state {
	COUNT_NOT_SUPPORTED,
	COUNT_NOT_COUNTED,
	COUNT_TAKEN,
};

struct count {
	enum count_state state;
	double value;	 /* in the counter's unit */
	double run_time; /* in nanoseconds */
	/* Of the time that it was wanted. Below 1, the value is scaled up or is a lower bound. */
	double share;
	bool is_lower_bound;
	double error; /* the standard error of a mean over repeats */
};

#endif
