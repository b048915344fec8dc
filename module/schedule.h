/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When to sample. Time is cut into slots, and each slot gets one sample at a uniformly random
 * instant, so that no workload can keep step with the timer or hide from it.
 *
 * A slot is one period, unless samples cost too much or the CPU is resting: then it is several.
 * Its length is fixed before it begins and is its sample's weight, so every moment is sampled with
 * the same expected weight, whatever came before it. A rest may be cut short for the same reason:
 * up to then it has stood for its time, and the next slot stands for what follows.
 */
#ifndef KSAMPLER_SCHEDULE_H
#define KSAMPLER_SCHEDULE_H

#include <linux/types.h>

#include "random.h"

/* All sessions together may use one part in this many of a CPU. */
#define SCHEDULE_CPU_PARTS 4
/* What it costs to deliver an interrupt, which the handler cannot measure. */
#define SCHEDULE_DELIVERY_NS 10000ULL
#define SCHEDULE_FOR_EVER    (~0ULL)

struct schedule {
	u64 period;
	u64 slot_end;
	u64 rest_start, rest_end; /* the second is 0 once the rest is known to be over */
	u64 random;		  /* not 0 */
	u32 weight;		  /* of the current slot, in periods */
};

/* Takes in a duration. A lone stall, as when a hypervisor takes the CPU, counts little. */
static inline u64 schedule_smooth(u64 smoothed, u64 duration)
{
	u64 believable = 8 * (smoothed + SCHEDULE_DELIVERY_NS);

	return (7 * smoothed + (duration < believable ? duration : believable)) / 8;
}

/*
 * How far apart samples of this cost must be, with this many kinds of them sharing the CPU, and
 * with a budget of one part in so many for the cost that was measured.
 */
static inline u64 schedule_least_spacing(u64 cost, u32 sharers, u32 budget_parts)
{
	u64 safe = (cost + SCHEDULE_DELIVERY_NS) * SCHEDULE_CPU_PARTS * sharers;

	return cost * budget_parts > safe ? cost * budget_parts : safe;
}

/* The periods in a slot that is no shorter than this. */
static inline u32 schedule_weight(const struct schedule *schedule, u64 shortest)
{
	const u32 most = 1U << 24;

	if (shortest <= schedule->period)
		return 1;
	return shortest / schedule->period < most ? 1 + shortest / schedule->period : most;
}

static inline u64 schedule_draw(struct schedule *schedule, u32 weight)
{
	u64 length = weight * schedule->period, start = schedule->slot_end;

	schedule->weight = weight;
	schedule->slot_end += length;
	return start + random_next(&schedule->random) % length;
}

/* Moves to the next slot and returns its instant. Adds the periods that are over to *missed. */
static inline u64 schedule_advance(struct schedule *schedule, u64 now, u32 weight, u64 *missed)
{
	u64 instant;

	if (now >= schedule->slot_end + weight * schedule->period) {
		u64 over = (now - schedule->slot_end) / schedule->period;

		*missed += over;
		schedule->slot_end += over * schedule->period;
	}
	if (now >= schedule->rest_end)
		schedule->rest_end = 0;
	instant = schedule_draw(schedule, weight);

	/* An instant that has just gone by is taken late, once the interrupted code has run. */
	return instant > now + SCHEDULE_DELIVERY_NS ? instant : now + SCHEDULE_DELIVERY_NS;
}

/* Makes a rest of the time from start to end, or adds it to the one that is going on. */
static inline void schedule_rest(struct schedule *schedule, u64 start, u64 end)
{
	if (!schedule->rest_end)
		schedule->rest_start = start;
	schedule->rest_end = end;
}

/*
 * Ends a rest with a slot that begins now, or after the last full one. Returns its instant; or 0
 * if the rest was over, and the timer is right as it is.
 */
static inline u64 schedule_resume(struct schedule *schedule, u64 now, u32 weight)
{
	bool was_resting = now < schedule->rest_end;

	schedule->rest_end = 0;
	if (!was_resting)
		return 0;
	schedule->slot_end = now > schedule->rest_start ? now : schedule->rest_start;
	return schedule_draw(schedule, weight);
}

#endif
