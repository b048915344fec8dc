/* SPDX-License-Identifier: GPL-2.0 */
/* One session's timer, wait sampler and ring on one CPU. */
#ifndef KSAMPLER_SAMPLER_H
#define KSAMPLER_SAMPLER_H

#include <linux/hrtimer.h>
#include <linux/mm_types.h>

#include "ring.h"
#include "sample.h"
#include "schedule.h"
#include "targets.h"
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
};

#define SAMPLER_WAIT_FLAGS (KSAMPLER_SETUP_WAITS | KSAMPLER_SETUP_SWITCHES)

struct sampler {
	const struct sampler_settings *settings;
	unsigned int cpu;
	bool running;
	struct hrtimer timer;
	struct schedule schedule;
	struct ring ring;
	struct sample_draft draft;
	struct wait_sampler waits;
};

/* Returns a stopped sampler, or an ERR_PTR. All rings together get an eighth of RAM at most. */
struct sampler *sampler_create(const struct sampler_settings *settings, unsigned int cpu);

/* The sampler must be stopped. */
void sampler_destroy(struct sampler *sampler);

/*
 * Both may be repeated. The caller serialises them, and keeps the CPU online from start to stop,
 * since a timer would move off a dying CPU and make a second writer for another's data.
 */
void sampler_start(struct sampler *sampler);
void sampler_stop(struct sampler *sampler);

/* How many timers and wait samplers share this one's CPU, and its budget. */
u32 sampler_sharers(const struct sampler *sampler);

static inline void sampler_wake_reader(struct sampler *sampler)
{
	if (ring_wants_reader(&sampler->ring))
		waker_wake(sampler->settings->waker);
}

/* Maps the reader's page (first_page 0), or the status page and the data (first_page 1). */
int sampler_map(struct sampler *sampler, struct vm_area_struct *vma, unsigned long first_page);

#endif
