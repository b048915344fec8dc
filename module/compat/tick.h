/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's tick, among the timers that expire. No interface tells which it is. */
#ifndef KSAMPLER_COMPAT_TICK_H
#define KSAMPLER_COMPAT_TICK_H

#include <linux/hrtimer.h>
#include <linux/sched.h> /* el7's events need cputime_t */
#include <trace/events/timer.h>

#include "probes.h"

#ifdef HAVE_EXPIRY_TIME
#define EXPIRY_PARAMETERS(timer) struct hrtimer *timer, ktime_t now
#else
#define EXPIRY_PARAMETERS(timer) struct hrtimer *timer, ktime_t *now
#endif

/* Sleeps until it has been seen. Fails if it isn't, as without high-resolution timers. */
int tick_find(void);

/* For a probe of hrtimer_expire_entry, once it has been found. */
bool tick_is(const struct hrtimer *timer);

#endif
