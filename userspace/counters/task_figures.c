// SPDX-License-Identifier: GPL-2.0-or-later
#include "counters/task_figures.h"

#include <math.h>

#include "base/clock.h"
#include "counters/task_files.h"
#include "process/proc.h"

struct watched {
	uint64_t id;
	uint64_t start_ticks;
	bool is_root;	    /* it was named, so no parent of ours will account for it */
	double family_time; /* a process's own CPU time, and that of the children it has reaped */
	struct figures last;
};

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct watched *find(const watched_array *tasks, uint32_t id)
{
	size_t rank = tasks->items ? array_rank(tasks, id) : 0;

	return rank && tasks->items[rank - 1].id == id ? &tasks->items[rank - 1] : NULL;
}

/* The same task, and not another that has its id now. */
static struct watched *find_same(const watched_array *tasks, const struct watched *task)
{
	struct watched *found = find(tasks, task->id);

	return found && found->start_ticks == task->start_ticks ? found : NULL;
}

/*
 * A task that is new since the first look has done all its work since then. A figure that could
 * not be read this time keeps its last value, and counts on when it can be.
 */
static void add_changes(struct task_watch *watch, struct watched *task,
			const struct watched *before, enum figure_basis basis)
{
	for (int figure = 0; figure < FIGURE_COUNT; figure++) {
		double *total = &watch->totals.values[figure], *now = &task->last.values[figure];
		double last = before ? before->last.values[figure] : watch->has_looked ? 0 : NAN;

		if (isnan(*now)) {
			*now = before ? last : NAN;
		} else if (figure == FIGURE_PEAK_MEMORY) {
			*total = fmax(*total, *now);
		} else {
			*total = fmax(*total, 0) + fmax(*now - last, 0);
			watch->totals.bases[figure] = basis;
		}
	}
}

struct look {
	struct task_watch *watch;
	watched_array processes;
	watched_array threads;
	id_array children;
};

/* start_ticks is its process's: a thread's own would cost one more file. */
static void look_at_thread(struct look *look, uint32_t pid, uint32_t tid, uint64_t start_ticks)
{
	struct watched thread = { .id = tid, .start_ticks = start_ticks };
	const struct watched *before = find_same(&look->watch->threads, &thread);

	figures_init(&thread.last);
	if (!task_files_read_thread(pid, tid, look->watch->wanted, &thread.last))
		return;
	/* A time that has gone back is a new thread's. */
	if (before &&
	    thread.last.values[FIGURE_THREADS_USED] < before->last.values[FIGURE_THREADS_USED])
		before = NULL;
	add_changes(look->watch, &thread, before, BASIS_THREADS);
	array_push(&look->threads, thread);
}

static void look_at_process(struct look *look, uint32_t pid, bool is_single_thread, bool is_child)
{
	struct task_watch *watch = look->watch;
	struct watched process = { .id = pid, .is_root = !is_child };
	const struct watched *before;
	id_array tids = { 0 };

	figures_init(&process.last);
	if (!task_files_read_stat(pid, is_single_thread, &process.last, &process.start_ticks,
				  &process.family_time))
		return;
	before = find_same(&watch->processes, &process);
	if (is_child ? process.start_ticks < watch->start_ticks : watch->has_looked && !before)
		return;
	process.is_root = before ? before->is_root : !is_child;
	add_changes(watch, &process, before, BASIS_PROCESSES);
	array_push(&look->processes, process);

	if (is_single_thread)
		array_push(&tids, pid);
	else
		proc_list_threads(pid, &tids);
	array_for_each(tid, &tids) {
		look_at_thread(look, pid, *tid, process.start_ticks);
		if (!is_single_thread && watch->has_looked)
			task_files_list_children(pid, *tid, &look->children);
	}
	array_deinit(&tids);
}

static bool is_single_thread(const struct task_watch *watch, uint32_t id)
{
	array_for_each(tid, &watch->single_threads)
		if (*tid == id)
			return true;
	return false;
}

/*
 * A process that has been reaped is in its parent's time, with all that we missed of it. A root's
 * parent is not ours, so it may have run for as long as we weren't looking.
 */
static void add_time_used(struct task_watch *watch, const watched_array *now, uint64_t unseen)
{
	double change = 0;

	array_for_each(process, now)
		change += process->family_time;
	array_for_each(process, &watch->processes) {
		if (find_same(now, process) || !process->is_root)
			change -= process->family_time;
		else
			change += (double)unseen;
	}
	watch->totals.values[FIGURE_USED] += change;
}

static void finish_look(struct look *look)
{
	struct task_watch *watch = look->watch;
	uint64_t now = clock_now();

	array_sort(&look->processes, compare_ids);
	array_sort(&look->threads, compare_ids);
	if (watch->has_looked)
		add_time_used(watch, &look->processes, now - watch->last_look);
	array_deinit(&watch->processes);
	array_deinit(&watch->threads);
	array_deinit(&look->children);
	watch->processes = look->processes;
	watch->threads = look->threads;
	watch->last_look = now;
	watch->has_looked = true;
}

void task_watch_init(struct task_watch *watch, figure_set wanted, const id_array *processes,
		     const id_array *threads)
{
	struct look look = { .watch = watch };

	*watch = (struct task_watch){
		.wanted = wanted,
		.start_ticks =
			(uint64_t)((double)clock_read(CLOCK_BOOTTIME) / figure_from_ticks(1)),
	};
	figures_init(&watch->totals);
	watch->totals.values[FIGURE_USED] = 0;
	array_for_each(pid, processes)
		look_at_process(&look, *pid, false, false);
	array_for_each(tid, threads) {
		array_push(&watch->single_threads, *tid);
		look_at_process(&look, *tid, true, false);
	}
	finish_look(&look);
}

void task_watch_look(struct task_watch *watch)
{
	struct look look = { .watch = watch };

	array_for_each(process, &watch->processes)
		look_at_process(&look, process->id, is_single_thread(watch, process->id), false);
	for (size_t i = 0; i < look.children.count; i++)
		if (!find(&watch->processes, look.children.items[i]))
			look_at_process(&look, look.children.items[i], false, true);
	finish_look(&look);
}

double task_watch_used(const struct task_watch *watch, uint32_t tid)
{
	const struct watched *thread = find(&watch->threads, tid);

	return thread ? thread->last.values[FIGURE_THREADS_USED] : NAN;
}

void task_watch_deinit(struct task_watch *watch)
{
	array_deinit(&watch->processes);
	array_deinit(&watch->threads);
	array_deinit(&watch->single_threads);
}
