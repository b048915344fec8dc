/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Samples what one CPU is running: from a timer of its own, which may be parked while there is
 * nothing of interest, or from the kernel's tick.
 */
#ifndef KSAMPLER_TIMER_SAMPLER_H
#define KSAMPLER_TIMER_SAMPLER_H

#include <linux/hrtimer.h>

#include "sample.h"
#include "schedule.h"

struct timer_sampler {
	struct hrtimer timer;
	struct schedule schedule;
	u64 cost;	/* of a sample, smoothed, in nanoseconds */
	u64 latency;	/* the same, from an instant to its sample, on a busy CPU */
	bool is_slowed; /* the current slot is, by its cost */
	u32 countdown;	/* of idle samples until a rest, or of ticks until a sample */
	struct sample_draft draft;
};

struct sampler;

void timer_sampler_init(struct sampler *sampler);

/* These run on the sampler's own CPU, with interrupts off. The second may have a run queue locked.
 */
void timer_sampler_start(struct sampler *sampler);
void timer_sampler_rouse(struct sampler *sampler, const struct task_struct *next);
void timer_sampler_tick(struct sampler *sampler);

#endif
