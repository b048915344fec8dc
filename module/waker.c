// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>
#include <linux/sched.h>

#include "uapi/ksampler.h"
#include "waker.h"

static struct waker wakers[KSAMPLER_MAX_SESSIONS];
static DECLARE_BITMAP(taken, KSAMPLER_MAX_SESSIONS);

static void on_work(struct irq_work *work)
{
	wake_up_interruptible(&container_of(work, struct waker, work)->readers);
}

void wakers_init(void)
{
	unsigned int i;

	for (i = 0; i < KSAMPLER_MAX_SESSIONS; i++) {
		init_waitqueue_head(&wakers[i].readers);
		init_irq_work(&wakers[i].work, on_work);
	}
}

void wakers_deinit(void)
{
	unsigned int i;

	for (i = 0; i < KSAMPLER_MAX_SESSIONS; i++)
		irq_work_sync(&wakers[i].work);
}

struct waker *waker_acquire(void)
{
	unsigned int i;

	for (i = 0; i < KSAMPLER_MAX_SESSIONS; i++)
		if (!test_and_set_bit(i, taken))
			return &wakers[i];
	return NULL;
}

void waker_release(struct waker *waker)
{
	clear_bit(waker - wakers, taken);
}
