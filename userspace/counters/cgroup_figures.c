// SPDX-License-Identifier: GPL-2.0-or-later
#include "counters/cgroup_figures.h"

#include "base/clock.h"
#include "host/kernel_file.h"

static bool is_known(const struct cgroup_sources *sources, const char *path)
{
	array_for_each(folder, &sources->limited)
		if (!strcmp(folder->path, path))
			return true;
	return false;
}

static void add_limits(struct cgroup_sources *sources, struct cgroup_folder folder)
{
	for (bool more = folder.path; more; more = cgroup_folder_up(&folder)) {
		double limit = cgroup_cpu_limit(&folder);

		if (!limit || is_known(sources, folder.path))
			continue;
		if (!sources->limited.count || limit < sources->tightest_limit)
			sources->tightest_limit = limit;
		array_push(&sources->limited,
			   (struct cgroup_folder){ string_copy(folder.path), folder.mount_length,
						   folder.is_v2 });
	}
	free(folder.path);
}

void cgroup_sources_add_named(struct cgroup_sources *sources, const char *cgroup)
{
	sources->time = cgroup_folder_named("cpuacct", cgroup);
	sources->memory = cgroup_folder_named("memory", cgroup);
	add_limits(sources, cgroup_folder_named("cpu", cgroup));
}

void cgroup_sources_add_limits(struct cgroup_sources *sources, uint32_t pid)
{
	add_limits(sources, cgroup_folder_of("cpu", pid));
}

void cgroup_sources_deinit(struct cgroup_sources *sources)
{
	free(sources->time.path);
	free(sources->memory.path);
	array_for_each(folder, &sources->limited)
		free(folder->path);
	array_deinit(&sources->limited);
}

static void read_throttling(const struct cgroup_sources *sources, struct figures *figures)
{
	double time = 0, throttled = 0, periods = 0;

	array_for_each(folder, &sources->limited) {
		AUTO_FREE char *text = kernel_file_read("%s/cpu.stat", folder->path);

		time += folder->is_v2 ? kernel_file_number(text, "throttled_usec") * MICROSECOND :
					kernel_file_number(text, "throttled_time");
		throttled += kernel_file_number(text, "nr_throttled");
		periods += kernel_file_number(text, "nr_periods");
	}
	figures_set(figures, FIGURE_THROTTLED_TIME, time);
	figures_set(figures, FIGURE_THROTTLED_PERIODS, throttled);
	figures_set(figures, FIGURE_PERIODS, periods);
}

/* Older kernels only count ticks, which a VM misses. So those just divide the exact time. */
static void split_time(struct cgroup_split *last, const char *stat, double used)
{
	struct cgroup_split now = { kernel_file_number(stat, "user"),
				    kernel_file_number(stat, "system"), used };
	double user_ticks = now.user_ticks - last->user_ticks;
	double ticks = user_ticks + now.system_ticks - last->system_ticks;
	double share = ticks == 0 ? 1 : user_ticks / ticks;

	now.user = last->user + (used - last->used) * share;
	now.system = last->system + (used - last->used) * (1 - share);
	*last = now;
}

static void read_time(const struct cgroup_folder *folder, struct cgroup_split *split,
		      struct figures *figures)
{
	AUTO_FREE char *text = kernel_file_read("%s/%s", folder->path,
						folder->is_v2 ? "cpu.stat" : "cpuacct.stat");
	AUTO_FREE char *usage =
		folder->is_v2 ? NULL : kernel_file_read("%s/cpuacct.usage", folder->path);
	AUTO_FREE char *pressure = kernel_file_read("%s/cpu.pressure", folder->path);
	double user, system, used;

	figures_set(figures, FIGURE_PRESSURE, figure_from_pressure(pressure));
	if (folder->is_v2) {
		user = kernel_file_number(text, "user_usec") * MICROSECOND;
		system = kernel_file_number(text, "system_usec") * MICROSECOND;
		used = kernel_file_number(text, "usage_usec") * MICROSECOND;
	} else {
		used = kernel_file_column(usage, 0);
		split_time(split, text, used);
		user = split->user;
		system = split->system;
	}
	/* If the cgroup has been removed, no sum over its tasks may take their place. */
	figures->values[FIGURE_USER_TIME] = user;
	figures->values[FIGURE_SYSTEM_TIME] = system;
	figures->values[FIGURE_CPU_TIME] = figures->values[FIGURE_USED] = used;
	figures->bases[FIGURE_USER_TIME] = figures->bases[FIGURE_SYSTEM_TIME] =
		figures->bases[FIGURE_CPU_TIME] = BASIS_WHOLE;
}

static double read_peak(const struct cgroup_folder *folder)
{
	AUTO_FREE char *text = kernel_file_read("%s/memory.%s", folder->path,
						folder->is_v2 ? "peak" : "max_usage_in_bytes");

	return kernel_file_column(text, 0) / KIB;
}

void cgroup_figures_read(struct cgroup_sources *sources, struct figures *figures)
{
	if (sources->limited.count)
		read_throttling(sources, figures);
	if (sources->time.path)
		read_time(&sources->time, &sources->split, figures);
	if (sources->memory.path)
		figures_set(figures, FIGURE_PEAK_MEMORY, read_peak(&sources->memory));
}
