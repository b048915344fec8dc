/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The time-stamp counter, by which a jitdump may tell the time. */
#ifndef KSAMPLER_SYMBOLS_TSC_X86_H
#define KSAMPLER_SYMBOLS_TSC_X86_H

#include "base/clock.h"

/* One moment on both clocks. Two of them give the rate. */
struct tsc_reading {
	uint64_t ticks;
	uint64_t time;
};

/* The closest of a few tries, since an interrupt may come between the clocks. */
static inline struct tsc_reading tsc_read(void)
{
	struct tsc_reading best = { 0, 0 };
	uint64_t shortest = UINT64_MAX;

	for (int i = 0; i < 3; i++) {
		uint64_t before = clock_now(), ticks = __builtin_ia32_rdtsc();
		uint64_t gap = clock_now() - before;

		if (gap < shortest) {
			shortest = gap;
			best = (struct tsc_reading){ ticks, before + gap / 2 };
		}
	}
	return best;
}

#endif
