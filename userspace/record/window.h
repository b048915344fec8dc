/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The last few seconds of a live recording, as tallies. Older samples drop out a slice at a time.
 */
#ifndef KSAMPLER_RECORD_WINDOW_H
#define KSAMPLER_RECORD_WINDOW_H

#include "profile/summary.h"
#include "profile/tallies.h"

#define WINDOW_MAX_SLICES 64

struct window {
	const struct profile *profile;
	uint32_t generation;
	size_t count; /* of slices, with the one that is being filled */
	size_t newest;
	struct tallies slices[WINDOW_MAX_SLICES];
	uint64_t starts[WINDOW_MAX_SLICES];
	struct tallies sum;
};

void window_init(struct window *window, const struct profile *profile, size_t slices);
void window_deinit(struct window *window);

/* A sample_sink function. It leaves out idle samples. */
void window_add(void *window, const struct sample *sample);

/* Begins a slice, in the place of the oldest. */
void window_advance(struct window *window);

/* The sum lasts until the recorder goes on. *since is when the oldest of it may be from. */
const struct tallies *window_sum(struct window *window, uint64_t *since);

#endif
