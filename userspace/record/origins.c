// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/origins.h"

#include "base/clock.h"

/* Nothing reports a change of user or cgroup. It most often comes just after a fork. */
#define FIRST_INTERVAL (50 * MILLISECOND)
#define INTERVAL       SECOND
#define MAX_KNOWN      50000

void origins_init(struct origins *origins, struct profile *profile)
{
	*origins = (struct origins){ .profile = profile };
	table_init(&origins->known, sizeof(struct known_origin), sizeof(uint64_t));
}

void origins_deinit(struct origins *origins)
{
	table_deinit(&origins->known);
}

void origins_forget(struct origins *origins)
{
	table_clear(&origins->known);
}

static uint32_t intern_and_free(struct profile *profile, char *text)
{
	uint32_t id = string_table_intern(&profile->strings, text);

	free(text);
	return id;
}

static bool look_up(const struct origins *origins, uint32_t pid, struct known_origin *known)
{
	const struct origin_filter *filter = &origins->filter;
	struct origin origin;
	char *cgroup;

	if (!pid || !origin_read(&origin, pid))
		return false;
	cgroup = origin_cgroup(&origin);
	known->container = intern_and_free(origins->profile, cgroup_container(cgroup));
	known->unit = intern_and_free(origins->profile, cgroup_unit(cgroup));
	known->cgroup = intern_and_free(origins->profile, cgroup);
	known->is_wanted = (!filter->has_user || origin.user == filter->user) &&
			   (!filter->cgroup || origin_is_within(&origin, filter->cgroup));
	free(origin.cgroups);
	return true;
}

struct known_origin origins_find(struct origins *origins, const struct process *process,
				 uint64_t time)
{
	bool wants_all = !origins->filter.cgroup && !origins->filter.has_user, is_new, found;
	struct known_origin *known;

	if (!process)
		return (struct known_origin){ .is_wanted = wants_all };
	if (origins->known.count > MAX_KNOWN)
		origins_forget(origins);
	known = table_row(&origins->known, table_intern(&origins->known, &process->serial));
	if (time < known->good_until)
		return *known;

	is_new = !known->good_until;
	known->good_until = clock_now() + (is_new ? FIRST_INTERVAL : INTERVAL);
	found = look_up(origins, process->pid, known);
	for (size_t i = 0; is_new && !found && i < LINEAGE_LENGTH; i++)
		found = look_up(origins, process->lineage.pids[i], known);
	known->is_wanted |= wants_all;
	return *known;
}
