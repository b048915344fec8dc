// SPDX-License-Identifier: GPL-2.0-or-later
#include "counters/taps.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "counters/places.h"
#include "host/cgroups.h"
#include "host/event_probe.h"

#define MAX_ATTACH_ROUNDS 4

struct opening {
	struct taps *taps;
	counter_array *counters;
	const struct scope *scope;
	int cgroup;
	place_array places;
};

static void drop_kernel(struct counter *counter)
{
	struct event_spec *spec = &counter->spec;
	AUTO_FREE char *name = NULL;

	spec->attr.exclude_kernel = spec->attr.exclude_hv = 1;
	/* A clock runs on in the kernel, whatever it is told. */
	if (event_is_clock(spec))
		return;
	name = spec->name;
	spec->name = string_format("%s%su", name, strpbrk(name, ":/") ? "" : ":");
	counter->is_user_only = true;
}

static int try_open(const struct opening *opening, const struct event_spec *spec,
		    const struct part *part, const struct place *place, int leader)
{
	struct perf_event_attr attr = part_describe(part, spec);

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.sample_period = 0;
	attr.inherit = place->inherits;
	attr.disabled = leader < 0;
	attr.pinned &= leader < 0;
	attr.enable_on_exec = leader < 0 && opening->scope->kind == SCOPE_COMMAND;
	return event_open(&attr, place->target, place->cpu, leader,
			  opening->cgroup >= 0 ? PERF_FLAG_PID_CGROUP : 0);
}

static struct error *explain(const struct opening *opening, const struct event_spec *spec,
			     const struct part *part, const struct place *place, int leader)
{
	int number = errno;
	AUTO_CLOSE int alone = leader < 0 ? -1 : try_open(opening, spec, part, place, -1);

	if (alone >= 0)
		return error_advise(error_create("the PMU cannot count all of the group at once"),
				    "split the group, or leave out the braces");
	if (part->reach == PMU_SOME_CORES && !spec->pmu && number == ENOENT)
		return error_advise(
			error_create("this CPU's %s cores have no such event", part->pmu),
			"name a kind of core that has it, as in cpu_core/cycles/");
	return event_explain(spec, place->cpu < 0 ? place->target : -1, number);
}

/* Returns the descriptor; or -1, which is the counter's failure unless the thread has exited. */
static int open_one(const struct opening *opening, struct counter *counter, const struct part *part,
		    const struct place *place, int leader)
{
	int event = try_open(opening, &counter->spec, part, place, leader);

	if (event < 0 && place->cpu < 0 && !counter->spec.attr.exclude_kernel &&
	    event_may_drop_kernel(&counter->spec, errno)) {
		struct event_spec user = counter->spec;

		user.attr.exclude_kernel = user.attr.exclude_hv = 1;
		event = try_open(opening, &user, part, place, leader);
		if (event >= 0)
			drop_kernel(counter);
		else if (errno != ESRCH)
			counter->failure = explain(opening, &user, part, place, leader);
	} else if (event < 0 && errno != ESRCH) {
		counter->failure = explain(opening, &counter->spec, part, place, leader);
	}
	return event;
}

/* If the first member cannot be opened, the next one leads. */
static void open_members(struct opening *opening, size_t first, size_t end, const struct part *part,
			 const struct place *place, bool is_twin)
{
	int leader = -1;

	if (place->cpu >= 0 && part->reach != PMU_EVERY_CPU &&
	    !cpus_contain(&part->cpus, place->cpu))
		return;
	for (size_t i = first; i < end; i++) {
		struct counter *counter = &opening->counters->items[i];
		int event = counter->is_event && !counter->failure ?
				    open_one(opening, counter, part, place, leader) :
				    -1;

		if (event < 0)
			continue;
		array_push(&opening->taps->list,
			   (struct tap){ event, i, place->column, leader < 0, is_twin });
		leader = leader < 0 ? event : leader;
	}
}

static void open_group(struct opening *opening, size_t first, size_t end)
{
	CLEANUP(parts_deinit) part_array parts = { 0 };
	bool on_tasks = !scope_is_on_cpus(opening->scope);
	bool is_partial = parts_list(&parts, &opening->counters->items[first], end - first);

	for (size_t i = first; i < end; i++)
		opening->counters->items[i].is_partial = is_partial && on_tasks;
	array_for_each(part, &parts)
		array_for_each(place, &opening->places)
			open_members(opening, first, end, part, place,
				     on_tasks && part != parts.items);
}

static struct error *open_all(struct opening *opening)
{
	const counter_array *counters = opening->counters;

	for (size_t first = 0, end = 0; first < counters->count; first = end) {
		while (end < counters->count && counters->items[end].leader == first)
			end++;
		open_group(opening, first, end);
		for (size_t i = first; i < end; i++) {
			struct error *failure = counters->items[i].failure;

			if (failure && (failure->number == EMFILE || failure->number == ENFILE)) {
				counters->items[i].failure = NULL;
				return error_context(failure, "cannot open all the events");
			}
		}
	}
	return NULL;
}

static void close_all(struct taps *taps)
{
	while (taps->list.count)
		close(taps->list.items[--taps->list.count].descriptor);
}

static size_t count_new_threads(const struct opening *opening)
{
	const place_array *known = &opening->places;
	place_array now = { 0 };
	size_t count = 0, i = 0;

	places_list(&now, opening->scope, -1);
	array_for_each(place, &now) {
		while (i < known->count && known->items[i].target < place->target)
			i++;
		count += i == known->count || known->items[i].target != place->target;
	}
	array_deinit(&now);
	return count;
}

/*
 * A thread that starts while we attach inherits the events that its creator has by then. To add
 * the rest might count it twice, so all begins again.
 */
static struct error *attach(struct opening *opening, struct notes *notes)
{
	for (int round = 1;; round++) {
		struct error *error;

		places_list(&opening->places, opening->scope, opening->cgroup);
		error = open_all(opening);
		if (error || opening->scope->kind != SCOPE_TASKS || !opening->taps->list.count ||
		    !count_new_threads(opening))
			return error;
		if (round == MAX_ATTACH_ROUNDS) {
			notes_add(notes, "threads kept starting while the events were opened, and "
					 "those few may be missing from the counts");
			return NULL;
		}
		close_all(opening->taps);
		opening->places.count = 0;
	}
}

static int open_cgroup(counter_array *counters, const char *cgroup)
{
	AUTO_FREE char *path = cgroup_folder_named("perf_event", cgroup).path;
	int descriptor = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	array_for_each(counter, counters)
		if (descriptor < 0 && counter->is_event && !counter->failure)
			counter->failure = error_advise(
				error_create("the perf_event controller has no cgroup %s", cgroup),
				"count its processes with -p");
	return descriptor;
}

struct error *taps_open(struct taps *taps, counter_array *counters, const struct scope *scope,
			struct notes *notes)
{
	AUTO_CLOSE int cgroup = scope->cgroup ? open_cgroup(counters, scope->cgroup) : -1;
	struct opening opening = { taps, counters, scope, cgroup };
	struct error *error;

	*taps = (struct taps){ .columns = scope->per_cpu ? cpus_count(&scope->cpus) : 1 };
	taps->sums = memory_zeroed(counters->count * taps->columns, sizeof(*taps->sums));
	error = attach(&opening, notes);
	array_deinit(&opening.places);
	return error;
}

void taps_deinit(struct taps *taps)
{
	close_all(taps);
	array_deinit(&taps->list);
	free(taps->sums);
	taps->sums = NULL;
}

void taps_enable(const struct taps *taps)
{
	array_for_each(tap, &taps->list)
		if (tap->is_leader)
			ioctl(tap->descriptor, PERF_EVENT_IOC_ENABLE, 0);
}

void taps_read(struct taps *taps, const counter_array *counters)
{
	memset(taps->sums, 0, counters->count * taps->columns * sizeof(*taps->sums));
	array_for_each(tap, &taps->list) {
		struct tap_reading now,
			*sum = &taps->sums[tap->counter * taps->columns + tap->column];

		/* A pinned event that found no room reads as the end of a file. */
		if (read(tap->descriptor, &now, sizeof(now)) != sizeof(now)) {
			sum->enabled++;
			continue;
		}
		sum->value += now.value - tap->last.value;
		sum->enabled += tap->is_twin ? 0 : now.enabled - tap->last.enabled;
		sum->running += now.running - tap->last.running;
		tap->last = now;
	}
}

/* Events of the kernel's own take no turns, unless a group ties them to others that do. */
static bool takes_turns(const counter_array *counters, size_t index)
{
	size_t leader = counters->items[index].leader;

	for (size_t i = leader; i < counters->count && counters->items[i].leader == leader; i++) {
		const struct counter *member = &counters->items[i];

		if (member->is_event && !member->failure && member->spec.class != EVENT_SOFTWARE &&
		    member->spec.class != EVENT_TRACEPOINT)
			return true;
	}
	return false;
}

struct count taps_count(const struct taps *taps, const counter_array *counters, size_t counter,
			size_t column)
{
	const struct tap_reading *sum = &taps->sums[counter * taps->columns + column];
	struct count count = { COUNT_TAKEN, (double)sum->value, (double)sum->running, 1 };

	if (counters->items[counter].failure)
		return (struct count){ COUNT_NOT_SUPPORTED, .share = 1 };
	/* el7 counts for a cgroup's children, but keeps no times for them. */
	if (!sum->running && (!sum->value || takes_turns(counters, counter)))
		return (struct count){ COUNT_NOT_COUNTED, .share = !sum->enabled };
	if (sum->running < sum->enabled && takes_turns(counters, counter))
		count.share = (double)sum->running / (double)sum->enabled;
	/* Time on another kind of core is no turn that was missed, and cannot be told from one. */
	if (!counters->items[counter].is_partial)
		count.value /= count.share;
	return count;
}
