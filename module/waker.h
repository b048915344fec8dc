/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Wakes a session's readers from the timer, which may not take a wait queue's lock itself. There
 * is one waker for each possible session, and they are never freed: PREEMPT_RT runs an irq_work
 * in a thread that may still touch it after irq_work_sync has returned.
 */
#ifndef KSAMPLER_WAKER_H
#define KSAMPLER_WAKER_H

#include <linux/irq_work.h>
#include <linux/wait.h>

struct waker {
	wait_queue_head_t readers;
	struct irq_work work;
};

void wakers_init(void);
void wakers_deinit(void);

/* Returns NULL if all are taken. The next owner may get one wake-up meant for the last. */
struct waker *waker_acquire(void);
void waker_release(struct waker *waker);

/* A reader that is only just going to sleep is missed, and is seen by the next sample. */
static inline void waker_wake(struct waker *waker)
{
	if (waitqueue_active(&waker->readers))
		irq_work_queue(&waker->work);
}

#endif
