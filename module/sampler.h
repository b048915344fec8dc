/* SPDX-License-Identifier: GPL-2.0 */
/* One session's timer, wait sampler and ring on one CPU. */
#ifndef KSAMPLER_SAMPLER_H
#define KSAMPLER_SAMPLER_H

#include <linux/mm_types.h>

#include "ring.h"
#include "sample.h"
#include "targets.h"
#include "timer_sampler.h"
#include "wait_sampler.h"
#include "waker.h"

/* What a session's samplers share. It outlives them, and is fixed while they exist. */
struct sampler_settings {
	struct sample_options sample;
	struct targets *targets; /* NULL to sample every task */
	struct waker *waker;
	u64 period_ns;
	u32 ring_bytes;
	u32 setup_flags;
	u32 budget_parts; /* it may use one part in this many of a CPU; 0 for no budget */
};

#define SAMPLER_WAIT_FLAGS (KSAMPLER_SETUP_WAITS | KSAMPLER_SETUP_SWITCHES)

struct sampler {
	const struct sampler_settings *settings;
	unsigned int cpu;
	bool running; /* changed on its own CPU only, as is the next */
	u64 start;
	struct ring ring;
	struct timer_sampler timer;
	struct wait_sampler waits;
};

/* Returns a stopped sampler, or an ERR_PTR. All rings together get an eighth of RAM at most. */
struct sampler *sampler_create(const struct sampler_settings *settings, unsigned int cpu);

/* The sampler must be stopped. */
void sampler_destroy(struct sampler *sampler);

/*
 * These may be repeated. The caller serialises them, and keeps the CPU online from start to stop,
 * since a timer would move off a dying CPU and make a second writer for another's data.
 */
void sampler_start(struct sampler *sampler);
void sampler_stop(struct sampler *sampler);
void sampler_rouse(struct sampler *sampler);

/* On its own CPU: how far apart samples of this cost must be. */
u64 sampler_least_spacing(const struct sampler *sampler, u64 cost);

/* Wakes the reader if it is time to, and accounts for the handler. Returns the time. */
u64 sampler_end_interrupt(struct sampler *sampler, u64 start, u64 *smoothed_cost);

/* Maps the reader's page (first_page 0), or the status page and the data (first_page 1). */
int sampler_map(struct sampler *sampler, struct vm_area_struct *vma, unsigned long first_page);

#endif
