// SPDX-License-Identifier: GPL-2.0-or-later
#include "counters/meter.h"

#include <math.h>

#include "base/clock.h"
#include "counters/host_figures.h"
#include "process/origin.h"
#include "process/proc.h"

/* Between these, the time from look to look is a part of the time since the start. */
#define LEAST_LOOK_INTERVAL (10 * MILLISECOND)
#define MOST_LOOK_INTERVAL  (100 * MILLISECOND)
#define AGE_PARTS	    20
/* With many threads the looks grow further apart, so that they take this part of a CPU at most. */
#define LOOK_PARTS 200
/* A sum over tasks passes for whole if it lacks no more CPU time than this. */
#define SLACK_SHARE 0.02
#define EXACT_SLACK (MILLISECOND / 2.0)
#define SLACK_TICKS 3
/* A sum that covers less than this says nothing. */
#define LEAST_SHARE 0.05
#define BLOCK_BYTES 512

#define THROTTLING (FIGURE_BIT(FIGURE_THROTTLED_TIME) | FIGURE_BIT(FIGURE_THROTTLED_PERIODS))
#define NOT_OF_TASKS                                                             \
	(THROTTLING | FIGURE_BIT(FIGURE_PRESSURE) | FIGURE_BIT(FIGURE_ELAPSED) | \
	 FIGURE_BIT(FIGURE_STEAL_TIME))

static void list_members(const char *cgroup, id_array *members)
{
	id_array pids = { 0 };

	proc_list_processes(&pids);
	array_for_each(pid, &pids) {
		struct origin origin;

		if (!origin_read(&origin, *pid))
			continue;
		if (origin_is_within(&origin, cgroup))
			array_push(members, *pid);
		free(origin.cgroups);
	}
	array_deinit(&pids);
}

static void find_sources(struct meter *meter)
{
	const struct scope *scope = meter->scope;
	id_array members = { 0 };

	/* A cgroup's figures cannot be split by CPU. */
	if (scope->kind == SCOPE_CPUS || scope->is_some_cpus || scope->per_cpu)
		return;
	meter->has_watch = meter->wanted & ~NOT_OF_TASKS;
	if (scope->cgroup)
		cgroup_sources_add_named(&meter->cgroups, scope->cgroup);
	if (scope->cgroup && meter->has_watch)
		list_members(scope->cgroup, &members);
	if (meter->wanted & THROTTLING) {
		array_for_each(pid, &scope->processes)
			cgroup_sources_add_limits(&meter->cgroups, *pid);
		array_for_each(tid, &scope->threads)
			cgroup_sources_add_limits(&meter->cgroups, *tid);
	}
	if (meter->has_watch)
		task_watch_init(&meter->watch, meter->wanted,
				scope->cgroup ? &members : &scope->processes, &scope->threads);
	if (meter->has_watch && scope->kind == SCOPE_COMMAND)
		meter->used_before_exec =
			fmax(task_watch_used(&meter->watch, scope->processes.items[0]), 0);
	array_deinit(&members);
}

static void read_totals(struct meter *meter)
{
	const struct scope *scope = meter->scope;
	bool of_cpus = scope->kind == SCOPE_CPUS;
	struct host_snapshot host = { NULL };

	for (size_t i = 0; i < meter->columns; i++)
		figures_init(&meter->now[i]);
	if (meter->has_watch)
		*meter->now = meter->watch.totals;
	cgroup_figures_read(&meter->cgroups, meter->now);

	if (meter->wanted & (of_cpus ? ~FIGURE_BIT(FIGURE_ELAPSED) : FIGURE_BIT(FIGURE_STEAL_TIME)))
		host_snapshot_take(&host, of_cpus);
	if (of_cpus)
		host_figures_of_cpus(&host, &scope->cpus, scope->per_cpu, meter->now);
	if (of_cpus && !scope->per_cpu && !scope->is_some_cpus)
		host_figures_of_all(&host, meter->now);
	if (!of_cpus && !scope->per_cpu)
		host_figures_steal(&host, meter->now);
	host_snapshot_deinit(&host);
}

void meter_init(struct meter *meter, const struct scope *scope, figure_set wanted)
{
	size_t columns = scope->per_cpu ? cpus_count(&scope->cpus) : 1;

	*meter = (struct meter){
		.scope = scope,
		.wanted = wanted,
		.columns = columns,
		.before = memory_zeroed(columns, sizeof(struct figures)),
		.now = memory_zeroed(columns, sizeof(struct figures)),
	};
	find_sources(meter);
	read_totals(meter);
	meter->start = clock_now();
	meter->next_look = meter->has_watch ? meter->start + LEAST_LOOK_INTERVAL : UINT64_MAX;
}

void meter_deinit(struct meter *meter)
{
	task_watch_deinit(&meter->watch);
	cgroup_sources_deinit(&meter->cgroups);
	free(meter->before);
	free(meter->now);
}

static void look(struct meter *meter)
{
	uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID), cost;
	uint64_t interval = (clock_now() - meter->start) / AGE_PARTS;

	task_watch_look(&meter->watch);
	cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
	interval = MIN(MAX(interval, LEAST_LOOK_INTERVAL), MOST_LOOK_INTERVAL);
	meter->next_look = clock_now() + MAX(interval, cost * LOOK_PARTS);
}

uint64_t meter_poll(struct meter *meter)
{
	if (clock_now() >= meter->next_look)
		look(meter);
	return meter->next_look;
}

void meter_read(struct meter *meter)
{
	memcpy(meter->before, meter->now, meter->columns * sizeof(*meter->now));
	if (meter->has_watch)
		look(meter);
	read_totals(meter);
}

static double from_timeval(struct timeval time)
{
	return (double)time.tv_sec * SECOND + (double)time.tv_usec * MICROSECOND;
}

static void replace(struct meter *meter, enum figure figure, double value)
{
	meter->before->values[figure] = 0;
	figures_set(meter->now, figure, value);
}

void meter_take_rusage(struct meter *meter, const struct rusage *usage,
		       const struct rusage *before_look)
{
	double user = from_timeval(usage->ru_utime), system = from_timeval(usage->ru_stime);

	replace(meter, FIGURE_USER_TIME, user);
	replace(meter, FIGURE_SYSTEM_TIME, system);
	replace(meter, FIGURE_CPU_TIME, user + system - meter->used_before_exec);
	replace(meter, FIGURE_USED,
		from_timeval(before_look->ru_utime) + from_timeval(before_look->ru_stime) -
			meter->used_before_exec);
	replace(meter, FIGURE_VOLUNTARY_SWITCHES, usage->ru_nvcsw);
	replace(meter, FIGURE_FORCED_SWITCHES, usage->ru_nivcsw);
	replace(meter, FIGURE_SWITCHES, usage->ru_nvcsw + usage->ru_nivcsw);
	replace(meter, FIGURE_MINOR_FAULTS, usage->ru_minflt);
	replace(meter, FIGURE_MAJOR_FAULTS, usage->ru_majflt);
	replace(meter, FIGURE_FAULTS, usage->ru_minflt + usage->ru_majflt);
	replace(meter, FIGURE_PEAK_MEMORY, usage->ru_maxrss);
	replace(meter, FIGURE_DISK_READ, (double)usage->ru_inblock * BLOCK_BYTES / KIB);
	replace(meter, FIGURE_DISK_WRITTEN, (double)usage->ru_oublock * BLOCK_BYTES / KIB);
	meter->is_exact = true;
}

static double change(const struct meter *meter, enum figure figure, size_t column)
{
	return meter->now[column].values[figure] - meter->before[column].values[figure];
}

/* The share of the CPU time that went to tasks that were seen. */
static double share_seen(const struct meter *meter, enum figure_basis basis)
{
	double used = change(meter, FIGURE_USED, 0);
	double seen = change(
		meter, basis == BASIS_THREADS ? FIGURE_THREADS_USED : FIGURE_PROCESSES_USED, 0);
	double slack = meter->is_exact ? EXACT_SLACK : figure_from_ticks(SLACK_TICKS);

	if (basis == BASIS_WHOLE)
		return 1;
	if (isnan(seen))
		seen = change(meter, FIGURE_PROCESSES_USED, 0);
	if (isnan(used - seen))
		return 0;
	return used - seen <= MAX(slack, used * SLACK_SHARE) ? 1 : seen / used;
}

struct count meter_count(const struct meter *meter, enum figure figure, size_t column,
			 uint64_t elapsed)
{
	const struct figures *now = &meter->now[column];
	struct count count = { COUNT_TAKEN, change(meter, figure, column), (double)elapsed,
			       share_seen(meter, now->bases[figure]) };

	if (figure == FIGURE_ELAPSED)
		count.value = (double)elapsed;
	/* A watch's sums begin at 0, even those that the first look found nothing for. */
	if (figure == FIGURE_PEAK_MEMORY ||
	    (now->bases[figure] != BASIS_WHOLE && isnan(meter->before[column].values[figure])))
		count.value = now->values[figure];

	if (isnan(now->values[figure]) && isnan(meter->before[column].values[figure]) &&
	    figure != FIGURE_ELAPSED)
		return (struct count){ COUNT_NOT_SUPPORTED, .share = 1 };
	/* Its CPU or cgroup has gone, or someone has reset it. */
	if (!(count.value >= 0))
		return (struct count){ COUNT_NOT_COUNTED, .share = 1 };
	if (count.share < LEAST_SHARE)
		return (struct count){ COUNT_NOT_COUNTED, .share = count.share,
				       .is_lower_bound = true };
	count.is_lower_bound = count.share < 1;
	return count;
}
