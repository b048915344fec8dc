// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/targets.h"

#include "process/proc.h"

static bool has_exited(const struct proc_status *status, bool is_thread)
{
	/* A main thread that has exited stays a zombie while the others run. */
	return status->is_zombie && (is_thread || status->threads <= 1);
}

static struct error *add(struct targets *targets, uint32_t *id, bool is_thread, const char *verb)
{
	const char *kind = is_thread ? "thread" : "process";
	struct proc_status status;

	if (!proc_read_status(*id, &status))
		return error_advise(
			error_create("cannot %s %s %u: no such %s", verb, kind, *id, kind),
			"find its id with %s", is_thread ? "ps -T -p PID" : "ps or pgrep");
	if (has_exited(&status, is_thread))
		return error_advise(
			error_create("cannot %s %s %u (%s): it has exited, and is a zombie", verb,
				     kind, *id, status.name),
			"name one that is running");
	if (!is_thread)
		*id = status.pid;
	array_push(&targets->list,
		   (struct target){ *id, status.pid, is_thread, proc_start_time(*id) });
	return NULL;
}

struct error *targets_init(struct targets *targets, id_array *processes, id_array *threads,
			   const char *verb)
{
	struct error *error = NULL;

	array_for_each(pid, processes)
		if (!error)
			error = add(targets, pid, false, verb);
	array_for_each(tid, threads)
		if (!error)
			error = add(targets, tid, true, verb);
	return error;
}

void targets_deinit(struct targets *targets)
{
	array_deinit(&targets->list);
}

bool targets_any_alive(struct targets *targets)
{
	for (; targets->list.count; targets->list.count--) {
		const struct target *target = &targets->list.items[targets->list.count - 1];
		struct proc_status status;

		if (proc_start_time(target->id) == target->start_time &&
		    proc_read_status(target->id, &status) &&
		    !has_exited(&status, target->is_thread))
			return true;
	}
	return false;
}
