/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which waits to sample, at any rate of them. Each is kept with a chance of one in N and then
 * weighs N, so totals stay unbiased. N is a threshold divided by the wait's size: a large wait is
 * always kept. The threshold doubles for every few samples that we are ahead of the rate.
 */
#ifndef KSAMPLER_THINNING_H
#define KSAMPLER_THINNING_H

#include <linux/types.h>

#include "random.h"

#define THINNING_SAMPLES_TO_DOUBLE 8
#define THINNING_MAX_WEIGHT	   (1U << 24)

struct thinning {
	u64 paid_until; /* when the samples so far would have been taken, at the rate */
	u64 random;
};

/*
 * Returns the weight, or 0 to pass. size is above 0. spacing is the mean time between samples; it
 * is above the period if they cost too much, and then they get less of a burst.
 */
static inline u32 thinning_choose(struct thinning *thinning, u64 now, u64 size, u64 period,
				  u64 spacing)
{
	u64 ahead = thinning->paid_until > now ? thinning->paid_until - now : 0;
	u64 step = THINNING_SAMPLES_TO_DOUBLE * period;
	u64 doublings = ahead / (step > spacing ? step : spacing);
	u64 weight = (1ULL << (doublings < 63 ? doublings : 63)) / size;

	if (weight > THINNING_MAX_WEIGHT)
		weight = THINNING_MAX_WEIGHT;
	if (weight > 1 && random_next(&thinning->random) % weight)
		return 0;
	thinning->paid_until = now + ahead + spacing;
	return weight ? weight : 1;
}

#endif
