/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When to sample. Time is cut into slots, and each slot gets one sample at a uniformly random
 * instant, so that no workload can keep step with the timer or hide from it.
 *
 * A slot is one period, unless samples cost so much that they would take more than a quarter of
 * the CPU: then it is several. Its length is fixed before it begins and is its sample's weight,
 * so lowering the rate doesn't bend the profile.
 */
#ifndef KSAMPLER_SCHEDULE_H
#define KSAMPLER_SCHEDULE_H

#include <linux/types.h>

#include "random.h"

/* All sessions together may use one part in this many of a CPU. */
#define SCHEDULE_CPU_PARTS 4
/* What it costs to deliver an interrupt, which the handler cannot measure. */
#define SCHEDULE_DELIVERY_NS 10000ULL

struct schedule {
	u64 period;
	u64 slot_end;
	u64 random;
	u64 cost;   /* of a sample, smoothed, in nanoseconds */
	u32 weight; /* of the current slot, in periods */
};

static inline void schedule_init(struct schedule *schedule, u64 period, u64 seed, u64 now)
{
	schedule->period = period;
	schedule->slot_end = now;
	schedule->random = seed | 1;
	schedule->cost = 0;
	schedule->weight = 1;
}

/* Takes in what a sample cost. A lone stall, as when a hypervisor takes the CPU, counts little. */
static inline u64 schedule_smooth_cost(u64 smoothed, u64 cost)
{
	u64 believable = 8 * (smoothed + SCHEDULE_DELIVERY_NS);

	return (7 * smoothed + (cost < believable ? cost : believable)) / 8;
}

static inline void schedule_charge(struct schedule *schedule, u64 cost)
{
	schedule->cost = schedule_smooth_cost(schedule->cost, cost);
}

/* How far apart samples of this cost must be, with this many kinds of them sharing the CPU. */
static inline u64 schedule_least_spacing(u64 cost, u32 sharers)
{
	return (cost + SCHEDULE_DELIVERY_NS) * SCHEDULE_CPU_PARTS * sharers;
}

/* Moves to the next slot and returns its instant. Adds the periods that are over to *missed. */
static inline u64 schedule_advance(struct schedule *schedule, u64 now, u32 sharers, u64 *missed)
{
	u64 shortest = schedule_least_spacing(schedule->cost, sharers);
	u64 length, instant;

	schedule->weight = shortest > schedule->period ? 1 + shortest / schedule->period : 1;
	length = schedule->weight * schedule->period;
	if (now >= schedule->slot_end + length) {
		u64 over = (now - schedule->slot_end) / schedule->period;

		*missed += over;
		schedule->slot_end += over * schedule->period;
	}

	instant = schedule->slot_end + random_next(&schedule->random) % length;
	schedule->slot_end += length;

	/* An instant that has just gone by is taken late, once the interrupted code has run. */
	return instant > now + SCHEDULE_DELIVERY_NS ? instant : now + SCHEDULE_DELIVERY_NS;
}

#endif
