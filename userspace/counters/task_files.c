// SPDX-License-Identifier: GPL-2.0-or-later
#include "counters/task_files.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "host/kernel_file.h"

/* The columns of the stat file, from the one after the name. */
enum {
	MINOR_FAULTS = 7,
	MAJOR_FAULTS = 9,
	USER_TICKS = 11,
	SYSTEM_TICKS,
	CHILDREN_USER_TICKS,
	CHILDREN_SYSTEM_TICKS,
	START_TICKS = 19,
};

#define IN_STATUS                                                                     \
	(FIGURE_BIT(FIGURE_VOLUNTARY_SWITCHES) | FIGURE_BIT(FIGURE_FORCED_SWITCHES) | \
	 FIGURE_BIT(FIGURE_SWITCHES) | FIGURE_BIT(FIGURE_PEAK_MEMORY))
#define IN_IO (FIGURE_BIT(FIGURE_DISK_READ) | FIGURE_BIT(FIGURE_DISK_WRITTEN))

static double time_in(const char *columns, unsigned int column)
{
	return figure_from_ticks(kernel_file_column(columns, column));
}

/* Anyone may read a process's clock, which is finer than the ticks in /proc. */
static double cpu_time_of(uint32_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid((pid_t)pid, &clock) || clock_gettime(clock, &time))
		return NAN;
	return (double)clock_from_timespec(time);
}

bool task_files_read_stat(uint32_t id, bool is_thread, struct figures *figures,
			  uint64_t *start_ticks, double *family_time)
{
	AUTO_FREE char *text = is_thread ? kernel_file_read("/proc/%u/task/%u/stat", id, id) :
					   kernel_file_read("/proc/%u/stat", id);
	/* The name is in parentheses, and may hold anything. */
	const char *columns = text ? strrchr(text, ')') : NULL;
	double *values = figures->values;

	if (!columns || !(kernel_file_column(columns += strlen(") "), START_TICKS) >= 0))
		return false;
	values[FIGURE_USER_TIME] = time_in(columns, USER_TICKS);
	values[FIGURE_SYSTEM_TIME] = time_in(columns, SYSTEM_TICKS);
	values[FIGURE_PROCESSES_USED] = values[FIGURE_USER_TIME] + values[FIGURE_SYSTEM_TIME];
	values[FIGURE_CPU_TIME] = is_thread ? values[FIGURE_PROCESSES_USED] : cpu_time_of(id);
	values[FIGURE_MINOR_FAULTS] = kernel_file_column(columns, MINOR_FAULTS);
	values[FIGURE_MAJOR_FAULTS] = kernel_file_column(columns, MAJOR_FAULTS);
	values[FIGURE_FAULTS] = values[FIGURE_MINOR_FAULTS] + values[FIGURE_MAJOR_FAULTS];
	*start_ticks = (uint64_t)kernel_file_column(columns, START_TICKS);
	*family_time = values[FIGURE_PROCESSES_USED];
	if (!is_thread)
		*family_time += time_in(columns, CHILDREN_USER_TICKS) +
				time_in(columns, CHILDREN_SYSTEM_TICKS);
	return true;
}

static char *read_if(bool is_wanted, uint32_t pid, uint32_t tid, const char *name)
{
	return is_wanted ? kernel_file_read("/proc/%u/task/%u/%s", pid, tid, name) : NULL;
}

/* A kernel that keeps none shows three zeroes, the last of which is the times a task has run. */
static bool keeps_schedstat(void)
{
	static int keeps = -1;
	AUTO_FREE char *own = keeps < 0 ? kernel_file_read("/proc/self/schedstat") : NULL;

	if (keeps < 0)
		keeps = kernel_file_column(own, 2) > 0;
	return keeps;
}

bool task_files_read_thread(uint32_t pid, uint32_t tid, figure_set wanted, struct figures *figures)
{
	AUTO_FREE char *times = read_if(true, pid, tid, "schedstat");
	AUTO_FREE char *status = read_if(wanted & IN_STATUS, pid, tid, "status");
	AUTO_FREE char *io = read_if(wanted & IN_IO, pid, tid, "io");
	AUTO_FREE char *sched = read_if(wanted & FIGURE_BIT(FIGURE_MIGRATIONS), pid, tid, "sched");
	double *values = figures->values;

	if (keeps_schedstat()) {
		values[FIGURE_THREADS_USED] = kernel_file_column(times, 0);
		values[FIGURE_WAIT_TIME] = kernel_file_column(times, 1);
	}
	values[FIGURE_VOLUNTARY_SWITCHES] = kernel_file_number(status, "voluntary_ctxt_switches");
	values[FIGURE_FORCED_SWITCHES] = kernel_file_number(status, "nonvoluntary_ctxt_switches");
	values[FIGURE_SWITCHES] =
		values[FIGURE_VOLUNTARY_SWITCHES] + values[FIGURE_FORCED_SWITCHES];
	values[FIGURE_PEAK_MEMORY] = kernel_file_number(status, "VmHWM");
	values[FIGURE_DISK_READ] = kernel_file_number(io, "read_bytes") / KIB;
	values[FIGURE_DISK_WRITTEN] = kernel_file_number(io, "write_bytes") / KIB;
	values[FIGURE_MIGRATIONS] = kernel_file_number(sched, "se.nr_migrations");
	return times || status || io || sched;
}

void task_files_list_children(uint32_t pid, uint32_t tid, id_array *pids)
{
	AUTO_FREE char *text = read_if(true, pid, tid, "children");
	uint64_t child;

	for (const char *next = text; next && text_take_number(&next, UINT32_MAX, &child);
	     next += *next == ' ')
		array_push(pids, child);
}
