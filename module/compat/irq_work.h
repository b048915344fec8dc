/* SPDX-License-Identifier: GPL-2.0 */
/* Work that runs in an interrupt of its own, even on PREEMPT_RT. */
#ifndef KSAMPLER_COMPAT_IRQ_WORK_H
#define KSAMPLER_COMPAT_IRQ_WORK_H

#include <linux/irq_work.h>

/* Early real-time kernels would run it in a thread. They are not offered what needs it. */
#if (defined(CONFIG_PREEMPT_RT) || defined(CONFIG_PREEMPT_RT_FULL)) && !defined(IRQ_WORK_INIT_HARD)
#define HAS_HARD_IRQ_WORK false
#else
#define HAS_HARD_IRQ_WORK true
#endif

static inline void init_hard_irq_work(struct irq_work *work, void (*function)(struct irq_work *))
{
#ifdef IRQ_WORK_INIT_HARD
	*work = IRQ_WORK_INIT_HARD(function);
#else
	init_irq_work(work, function);
#endif
}

#endif
