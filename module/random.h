/* SPDX-License-Identifier: GPL-2.0 */
/* Cheap random numbers, for choosing samples: Marsaglia's xorshift. */
#ifndef KSAMPLER_RANDOM_H
#define KSAMPLER_RANDOM_H

#include <linux/types.h>

/* The state must not be 0. */
static inline u64 random_next(u64 *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	*state ^= *state << 17;
	return *state;
}

#endif
