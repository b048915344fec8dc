// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/window.h"

#include "base/clock.h"

#define GRAIN (GRAIN_THREAD | GRAIN_CPU)

static void empty(struct window *window, size_t slice)
{
	tallies_deinit(&window->slices[slice]);
	tallies_init(&window->slices[slice], window->profile, GRAIN);
	window->starts[slice] = clock_now();
}

void window_init(struct window *window, const struct profile *profile, size_t slices)
{
	*window = (struct window){ profile, profile->generation, slices };
	for (size_t i = 0; i < slices; i++)
		empty(window, i);
}

void window_deinit(struct window *window)
{
	for (size_t i = 0; i < window->count; i++)
		tallies_deinit(&window->slices[i]);
	tallies_deinit(&window->sum);
}

/* When the recorder forgets its ids, the tallies mean nothing. */
static void follow_generation(struct window *window)
{
	for (size_t i = 0; window->generation != window->profile->generation && i < window->count;
	     i++)
		empty(window, i);
	window->generation = window->profile->generation;
}

void window_add(void *context, const struct sample *sample)
{
	struct window *window = context;

	follow_generation(window);
	if (!(sample->flags & SAMPLE_IDLE))
		tallies_add(&window->slices[window->newest], sample, false);
}

void window_advance(struct window *window)
{
	window->newest = (window->newest + 1) % window->count;
	empty(window, window->newest);
}

const struct tallies *window_sum(struct window *window, uint64_t *since)
{
	follow_generation(window);
	tallies_deinit(&window->sum);
	tallies_init(&window->sum, window->profile, GRAIN);
	for (size_t i = 0; i < window->count; i++) {
		tallies_settle(&window->slices[i]);
		tallies_merge(&window->sum, &window->slices[i]);
	}
	*since = window->starts[(window->newest + 1) % window->count];
	return &window->sum;
}
