// SPDX-License-Identifier: GPL-2.0
#include <linux/percpu.h>
#include <linux/random.h>
#include <asm/irq_regs.h>

#include "compat/timer.h"
#include "sampler.h"

/* Softirqs run on an idle CPU with no switch, so it keeps a sample for each slot of this length. */
#define REST_PERIODS 32
#define LONGEST_REST (40 * NSEC_PER_MSEC)
/* Once it has been seen to have one, it keeps the full rate until this many have found it idle. */
#define WAKEFUL_SAMPLES 512

static bool is_target(const struct sampler *sampler, const struct task_struct *task)
{
	return !sampler->settings->targets || targets_contain(sampler->settings->targets, task);
}

static u32 affordable_weight(struct sampler *sampler)
{
	struct timer_sampler *timer = &sampler->timer;
	u32 weight = schedule_weight(&timer->schedule, sampler_least_spacing(sampler, timer->cost));

	timer->is_slowed = weight > 1;
	return weight;
}

/* Returns the time at its end. */
static u64 take(struct sampler *sampler, u64 start)
{
	struct timer_sampler *timer = &sampler->timer;
	struct ksampler_status *status = sampler->ring.status;
	/* NULL when el7 runs expired timers from a process, during hotplug. */
	struct pt_regs *interrupted = get_irq_regs();

	if (!interrupted) {
		WRITE_ONCE(status->missed, status->missed + timer->schedule.weight);
	} else if (is_target(sampler, current)) {
		sample_take(&sampler->ring, &timer->draft, &sampler->settings->sample, interrupted,
			    start, timer->schedule.weight);
		if (timer->is_slowed)
			ring_count_slowed(&sampler->ring);
	}
	return sampler_end_interrupt(sampler, start, &timer->cost);
}

static bool may_rest(struct timer_sampler *timer)
{
	if (current->pid)
		return false;
	if (!sample_would_be_idle())
		timer->countdown = WAKEFUL_SAMPLES;
	else if (timer->countdown)
		timer->countdown--;
	return !timer->countdown;
}

static ktime_t next_instant(struct sampler *sampler, u64 now, bool rests)
{
	struct schedule *schedule = &sampler->timer.schedule;
	u64 missed = sampler->ring.status->missed, instant;
	u32 weight = affordable_weight(sampler);

	if (rests)
		weight = max_t(u64, weight,
			       min_t(u64, REST_PERIODS, LONGEST_REST / schedule->period));
	instant = schedule_advance(schedule, now, weight, &missed);
	if (rests)
		schedule_rest(schedule, schedule->slot_end - weight * schedule->period,
			      schedule->slot_end);
	WRITE_ONCE(sampler->ring.status->missed, missed);
	return ns_to_ktime(instant);
}

static enum hrtimer_restart on_timer(struct hrtimer *hrtimer)
{
	struct sampler *sampler = container_of(hrtimer, struct sampler, timer.timer);
	struct timer_sampler *timer = &sampler->timer;
	bool parks = sampler->settings->setup_flags & KSAMPLER_SETUP_PARK;
	u64 start = ktime_get_mono_fast_ns(), due = ktime_to_ns(hrtimer_get_expires(hrtimer));
	u64 end = take(sampler, start);

	if (parks && !is_target(sampler, current)) {
		schedule_rest(&timer->schedule, timer->schedule.slot_end, SCHEDULE_FOR_EVER);
		return HRTIMER_NORESTART;
	}
	if (current->pid)
		timer->latency = schedule_smooth(timer->latency, max(start, due) - due);
	hrtimer_set_expires(hrtimer, next_instant(sampler, end, parks && may_rest(timer)));
	return HRTIMER_RESTART;
}

void timer_sampler_init(struct sampler *sampler)
{
	struct timer_sampler *timer = &sampler->timer;

	hrtimer_setup(&timer->timer, on_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	timer->schedule.period = sampler->settings->period_ns;
	get_random_bytes(&timer->schedule.random, sizeof(u64));
	timer->schedule.random |= 1;
}

void timer_sampler_start(struct sampler *sampler)
{
	struct timer_sampler *timer = &sampler->timer;

	timer->schedule.slot_end = sampler->start;
	timer->schedule.rest_end = 0;
	timer->schedule.weight = 1;
	timer->countdown = 0;
	if (!(sampler->settings->setup_flags & KSAMPLER_SETUP_TICK))
		hrtimer_start(&timer->timer, next_instant(sampler, sampler->start, false),
			      HRTIMER_MODE_ABS_PINNED_HARD);
}

/*
 * The timer is touched once for each rest, and not for each switch. The slot begins as much earlier
 * as samples come late, or the first microseconds of every run would never be seen.
 */
void timer_sampler_rouse(struct sampler *sampler, const struct task_struct *next)
{
	struct timer_sampler *timer = &sampler->timer;
	u64 instant;

	if (!timer->schedule.rest_end || !sampler->running || !next->pid ||
	    !is_target(sampler, next))
		return;
	instant = ktime_get_mono_fast_ns() - min(timer->latency, SCHEDULE_DELIVERY_NS);
	instant = schedule_resume(&timer->schedule, instant, affordable_weight(sampler));
	if (instant)
		hrtimer_start(&timer->timer, ns_to_ktime(instant), HRTIMER_MODE_ABS_PINNED_HARD);
}

/* An idle CPU has no tick, or only a few, so what these would show of it is left out. */
void timer_sampler_tick(struct sampler *sampler)
{
	struct timer_sampler *timer = &sampler->timer;

	if (!sampler->running || sample_would_be_idle() || !is_target(sampler, current) ||
	    ++timer->countdown < timer->schedule.weight)
		return;
	take(sampler, ktime_get_mono_fast_ns());
	timer->countdown = 0;
	timer->schedule.weight = affordable_weight(sampler);
}
