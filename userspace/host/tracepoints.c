// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/tracepoints.h"

#include <errno.h>
#include <fnmatch.h>
#include <mntent.h>

#include "host/system.h"

/* Before Linux 4.1, and on el7, the same files are a part of debugfs. */
static char *find_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char *found = NULL;
	bool is_tracefs = false;

	while (mounts && !is_tracefs && (mount = getmntent(mounts))) {
		is_tracefs = !strcmp(mount->mnt_type, "tracefs");
		if (is_tracefs || !strcmp(mount->mnt_type, "debugfs")) {
			free(found);
			found = string_format("%s%s/events", mount->mnt_dir,
					      is_tracefs ? "" : "/tracing");
		}
	}
	if (mounts)
		endmntent(mounts);
	return found;
}

/* Remembered once it is found: a host of containers has thousands of mounts to read through. */
static const char *events_folder(void)
{
	static char *folder;

	if (!folder)
		folder = find_mount();
	return folder;
}

struct error *tracepoints_check(void)
{
	const char *folder = events_folder();
	AUTO_FREE char *header = NULL;

	if (!folder)
		return error_advise(error_create("tracefs is not mounted"),
				    "mount it: sudo mount %s",
				    access("/sys/kernel/tracing", F_OK) ?
					    "-t debugfs nodev /sys/kernel/debug" :
					    "-t tracefs nodev /sys/kernel/tracing");
	header = system_read_line("%s/header_page", folder);
	if (header)
		return NULL;
	if (errno == EACCES && geteuid())
		return error_advise(error_create("only root may read %s", folder),
				    "run it with sudo");
	return error_errno("cannot read %s", folder);
}

bool tracepoint_find(const char *name, uint64_t *id)
{
	const char *folder = events_folder(), *colon = strchr(name, ':');
	AUTO_FREE char *line = NULL;

	errno = ENOENT;
	if (folder && colon && !strchr(name, '/'))
		line = system_read_line("%s/%.*s/%s/id", folder, (int)(colon - name), name,
					colon + 1);
	if (line)
		*id = strtoull(line, NULL, 10);
	return line;
}

static void list_system(name_list *names, const char *system, const char *pattern)
{
	CLEANUP(name_list_deinit) name_list events = { 0 };

	name_list_add_folder(&events, "%s/%s", events_folder(), system);
	array_for_each(event, &events)
		if (strcmp(*event, "enable") != 0 && strcmp(*event, "filter") != 0 &&
		    !fnmatch(pattern, *event, 0))
			name_list_add(names, "%s:%s", system, *event);
}

void tracepoints_list(name_list *names, const char *pattern)
{
	CLEANUP(name_list_deinit) name_list systems = { 0 };
	AUTO_FREE char *wanted = string_copy(pattern);
	char *events = wanted;

	strsep(&events, ":");
	if (!events || !events_folder())
		return;
	name_list_add_folder(&systems, "%s", events_folder());
	/* ftrace's are the tracer's own records, and ftrace:function would hook the whole kernel.
	 */
	array_for_each(system, &systems)
		if (strcmp(*system, "ftrace") != 0 && !fnmatch(wanted, *system, 0))
			list_system(names, *system, events);
}
