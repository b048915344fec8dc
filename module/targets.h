/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tasks that a session samples: a bit for each possible process id and thread id, 1 MiB in
 * all. Every new task sets or clears its own bits, which follows descendants, even orphaned
 * ones, and keeps a reused id from being mistaken for its last owner.
 */
#ifndef KSAMPLER_TARGETS_H
#define KSAMPLER_TARGETS_H

#include <linux/bitops.h>
#include <linux/pid_namespace.h>
#include <linux/sched.h>
#include <linux/threads.h>

#include "compat/tracepoint.h"
#include "uapi/ksampler.h"

struct targets {
	DECLARE_BITMAP(processes, PID_MAX_LIMIT);
	DECLARE_BITMAP(threads, PID_MAX_LIMIT);
};

/* The set starts zeroed, and must outlive the probe. */
int targets_attach(struct targets *targets, struct probe_set *probes);

/* target->id is read in pid_namespace. */
int targets_add(struct targets *targets, const struct ksampler_target *target,
		struct pid_namespace *pid_namespace);

static inline bool targets_contain(const struct targets *targets, const struct task_struct *task)
{
	return test_bit(task->tgid, targets->processes) || test_bit(task->pid, targets->threads);
}

#endif
