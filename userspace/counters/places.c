// SPDX-License-Identifier: GPL-2.0-or-later
#include "counters/places.h"

#include "process/proc.h"

static int compare_places(const void *left, const void *right)
{
	return COMPARE(((const struct place *)left)->target, ((const struct place *)right)->target);
}

void places_list(place_array *places, const struct scope *scope, int cgroup)
{
	id_array tids = { 0 };
	size_t column = 0;

	if (scope_is_on_cpus(scope)) {
		cpus_for_each(cpu, &scope->cpus)
			array_push(places, (struct place){ cgroup, (int)cpu,
							   scope->per_cpu ? column++ : 0 });
		return;
	}
	array_for_each(pid, &scope->processes) {
		if (scope->kind == SCOPE_COMMAND)
			array_push(&tids, *pid);
		else
			proc_list_threads(*pid, &tids);
	}
	array_for_each(tid, &tids)
		array_push(places, (struct place){ (int)*tid, -1, .inherits = true });
	array_for_each(tid, &scope->threads)
		array_push(places, (struct place){ (int)*tid, -1 });
	array_sort(places, compare_places);
	array_deinit(&tids);
}

static bool is_generic(const struct event_spec *spec)
{
	return spec->class == EVENT_HARDWARE || spec->class == EVENT_CACHE;
}

/* A raw code means something else on each kind of core. The kernel takes it as the first kind's. */
static void list_pmus(name_list *pmus, const struct counter *members, size_t count,
		      bool *is_partial)
{
	CLEANUP(name_list_deinit) name_list kinds = { 0 };
	const struct event_spec *chooser = NULL;

	for (size_t i = 0; i < count; i++) {
		const struct event_spec *spec = &members[i].spec;

		if (members[i].is_event && (spec->pmu || event_needs_cpu_pmu(spec)) &&
		    (!chooser || is_generic(chooser)))
			chooser = spec;
	}
	if (chooser && event_needs_cpu_pmu(chooser))
		pmus_list_hybrid(&kinds);
	*is_partial = kinds.count > 1 && !is_generic(chooser);
	if (chooser && chooser->pmu)
		pmus_list_matching(pmus, chooser->pmu);
	else
		for (size_t i = 0; i < (*is_partial ? 1 : kinds.count); i++)
			name_list_add(pmus, "%s", kinds.items[i]);
}

bool parts_list(part_array *parts, const struct counter *members, size_t count)
{
	CLEANUP(name_list_deinit) name_list pmus = { 0 };
	bool is_partial;

	list_pmus(&pmus, members, count, &is_partial);
	array_for_each(pmu, &pmus) {
		struct part part = { string_copy(*pmu), pmu_type(*pmu) };

		part.reach = pmu_reach(*pmu, &part.cpus);
		array_push(parts, part);
	}
	if (!pmus.count)
		array_push(parts, (struct part){ NULL });
	return is_partial;
}

void parts_deinit(part_array *parts)
{
	array_for_each(part, parts)
		free(part->pmu);
	array_deinit(parts);
}

struct perf_event_attr part_describe(const struct part *part, const struct event_spec *spec)
{
	struct perf_event_attr attr = spec->attr;

	if (part->reach == PMU_SOME_CORES && is_generic(spec))
		attr.config |= (uint64_t)part->type << PMU_TYPE_SHIFT;
	if (spec->pmu && part->pmu && pmu_is_box_of(part->pmu, spec->pmu))
		attr.type = part->type;
	return attr;
}
