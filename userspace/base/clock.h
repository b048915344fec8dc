/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Time, always in nanoseconds. */
#ifndef KSAMPLER_BASE_CLOCK_H
#define KSAMPLER_BASE_CLOCK_H

#include <time.h>

#include "base/common.h"

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND	    UINT64_C(1000000000)

static inline uint64_t clock_from_timespec(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec time = { 0, 0 };

	clock_gettime(clock, &time);
	return clock_from_timespec(time);
}

/* The clock of every event. */
static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline double clock_seconds(uint64_t time)
{
	return (double)time / SECOND;
}

#endif
