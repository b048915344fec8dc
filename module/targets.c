// SPDX-License-Identifier: GPL-2.0
#include "compat/task.h"
#include "targets.h"

/* Runs in the parent, before the child has run. */
static void on_new_task(void *data, struct task_struct *child, clone_flags_t flags)
{
	struct targets *targets = data;

	clear_bit(child->pid, targets->threads);
	if (child->pid != child->tgid)
		return;
	if (test_bit(current->tgid, targets->processes))
		set_bit(child->tgid, targets->processes);
	else
		clear_bit(child->tgid, targets->processes);
}

int targets_attach(struct targets *targets, struct probe_set *probes)
{
	check_trace_callback_type_task_newtask(on_new_task);
	return probes_attach(probes, "task_newtask", on_new_task, targets);
}

int targets_add(struct targets *targets, const struct ksampler_target *target,
		struct pid_namespace *pid_namespace)
{
	struct task_struct *task;

	if (target->kind > KSAMPLER_TARGET_THREAD || target->id <= 0)
		return -EINVAL;

	rcu_read_lock();
	task = pid_task(find_pid_ns(target->id, pid_namespace), PIDTYPE_PID);
	if (task && target->kind == KSAMPLER_TARGET_PROCESS)
		set_bit(task->tgid, targets->processes);
	else if (task)
		set_bit(task->pid, targets->threads);
	rcu_read_unlock();
	return task ? 0 : -ESRCH;
}
