// SPDX-License-Identifier: GPL-2.0
#include <linux/vmalloc.h>

#include "compat/scheduler.h"
#include "compat/timer.h"
#include "wait_table.h"
#include "waits.h"

/* What is known of a thread that has not been on a CPU since it became a target. */
#define SINCE_BEFORE ((struct ksampler_wait){ .left = 1, .flags = KSAMPLER_WAIT_PARTIAL })

struct waits {
	const struct targets *targets;
	wait_handler *handler;
	void *context;
	struct wait_table table;
};

static bool follows(const struct waits *waits, const struct task_struct *task)
{
	return task->pid && (!waits->targets || targets_contain(waits->targets, task));
}

static void store(struct waits *waits, const struct task_struct *task, struct ksampler_wait wait)
{
	struct ksampler_wait *entry = wait_table_claim(&waits->table, task->pid);

	if (entry)
		*entry = wait;
}

static void leave(struct waits *waits, struct task_struct *task, bool preempted)
{
	unsigned int state = preempted ? TASK_RUNNING : task_raw_state(task);
	struct ksampler_wait wait = { .left = ktime_get_mono_fast_ns() };

	if (state & TASK_DEAD) {
		wait_table_remove(&waits->table, task->pid);
		return;
	}
	if (state == TASK_RUNNING)
		wait.flags = KSAMPLER_WAIT_RUNNABLE;
	else if ((state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE)
		wait.flags = KSAMPLER_WAIT_UNINTERRUPTIBLE;
	store(waits, task, wait);
}

static void arrive(struct waits *waits, struct task_struct *task)
{
	struct ksampler_wait *entry = wait_table_find(&waits->table, task->pid);
	struct ksampler_wait wait = entry ? *entry : SINCE_BEFORE;

	if (!entry && wait_table_may_lack(&waits->table, task->pid)) {
		waits->handler(waits->context, task, NULL);
		return;
	}
	/* Had it been asleep, its wake-up would have made an entry. */
	if (!entry)
		wait.flags |= KSAMPLER_WAIT_RUNNABLE;
	store(waits, task, (struct ksampler_wait){ 0 });
	if (wait.left)
		waits->handler(waits->context, task, &wait);
}

static void on_switch(void *data, SWITCH_PARAMETERS(prev, next))
{
	if (follows(data, prev))
		leave(data, prev, SWITCH_IS_PREEMPTION);
	if (follows(data, next))
		arrive(data, next);
}

static void on_wake(void *data, WAKE_PARAMETERS(task))
{
	struct waits *waits = data;
	struct ksampler_wait *entry, wait = SINCE_BEFORE;

	if (!follows(waits, task))
		return;
	entry = wait_table_find(&waits->table, task->pid);
	if (entry) {
		if (!entry->woken)
			entry->woken = ktime_get_mono_fast_ns();
	} else if (!task->on_cpu && !wait_table_may_lack(&waits->table, task->pid)) {
		wait.woken = ktime_get_mono_fast_ns();
		if (task->sched_contributes_to_load)
			wait.flags |= KSAMPLER_WAIT_UNINTERRUPTIBLE;
		store(waits, task, wait);
	}
}

static void on_first_wake(void *data, WAKE_PARAMETERS(task))
{
	struct ksampler_wait wait = { .flags = KSAMPLER_WAIT_RUNNABLE | KSAMPLER_WAIT_PARTIAL };

	if (!follows(data, task))
		return;
	wait.left = ktime_get_mono_fast_ns();
	store(data, task, wait);
}

struct waits *waits_create(const struct targets *targets, wait_handler *handler, void *context)
{
	struct waits *waits = vzalloc(sizeof(*waits));

	if (!waits)
		return NULL;
	waits->targets = targets;
	waits->handler = handler;
	waits->context = context;
	return waits;
}

/* The switch goes first: without it, a wake-up would begin a wait that nothing ends. */
int waits_attach(struct waits *waits, struct probe_set *probes)
{
	check_trace_callback_type_sched_switch(on_switch);
	check_trace_callback_type_sched_wakeup(on_wake);
	check_trace_callback_type_sched_wakeup_new(on_first_wake);
	return probes_attach(probes, "sched_switch", on_switch, waits)	     ?:
		       probes_attach(probes, "sched_wakeup", on_wake, waits) ?:
		       probes_attach(probes, "sched_wakeup_new", on_first_wake, waits);
}

/* The entry may be changing as it is read. Its reader asks twice, and trusts an old wait only. */
static void describe(struct waits *waits, struct task_struct *task, struct ksampler_wait *wait)
{
	const struct ksampler_wait *entry = wait_table_find(&waits->table, task->pid);

	if (entry)
		*wait = *entry;
	else if (!READ_ONCE(task->on_cpu) && !wait_table_may_lack(&waits->table, task->pid))
		*wait = SINCE_BEFORE;
}

int waits_query(struct waits *waits, struct ksampler_wait_query *query,
		struct pid_namespace *pid_namespace)
{
	struct task_struct *task;
	bool found;

	memset(&query->wait, 0, sizeof(query->wait));
	rcu_read_lock();
	task = pid_task(find_pid_ns(query->tid, pid_namespace), PIDTYPE_PID);
	found = task && follows(waits, task) && !task->exit_state;
	if (found)
		describe(waits, task, &query->wait);
	rcu_read_unlock();
	return found ? 0 : -ESRCH;
}
