// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/event_names.h"

struct named_event {
	const char *name;
	const char *alias;
	enum event_class class;
	uint64_t config;
};

static const struct named_event named_events[] = {
	{ "cpu-clock", NULL, EVENT_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", NULL, EVENT_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ "context-switches", "cs", EVENT_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations", "migrations", EVENT_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "page-faults", "faults", EVENT_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "minor-faults", NULL, EVENT_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", NULL, EVENT_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "alignment-faults", NULL, EVENT_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "emulation-faults", NULL, EVENT_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS },
	{ "cgroup-switches", NULL, EVENT_SOFTWARE, SOFTWARE_CGROUP_SWITCHES },
	{ "cycles", "cpu-cycles", EVENT_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", NULL, EVENT_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", EVENT_HARDWARE,
	  PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "stalled-cycles-backend", "idle-cycles-backend", EVENT_HARDWARE,
	  PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "branches", "branch-instructions", EVENT_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", NULL, EVENT_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "cache-references", NULL, EVENT_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", NULL, EVENT_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "bus-cycles", NULL, EVENT_HARDWARE, PERF_COUNT_HW_BUS_CYCLES },
	{ "ref-cycles", NULL, EVENT_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
};

#define SPELLINGS 4
typedef const char *const spellings[SPELLINGS];

/* Each of the three is in the order of the kernel's numbers, with the usual spelling first. */
static spellings caches[] = {
	{ "L1-dcache", "l1d", "l1-d", "L1-data" },
	{ "L1-icache", "l1i", "l1-i", "L1-instruction" },
	{ "LLC" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "bpu", "btb" },
	{ "node" },
};
static spellings operations[] = {
	{ "loads", "load", "read" },
	{ "stores", "store", "write" },
	{ "prefetches", "prefetch" },
};
static spellings results[] = {
	{ "refs", "access", "ops" },
	{ "misses", "miss" },
};

/* Nothing is stored to the caches of code, and only one of them is prefetched into. */
static bool cache_has(int cache, int operation)
{
	if (cache == PERF_COUNT_HW_CACHE_L1I)
		return operation != PERF_COUNT_HW_CACHE_OP_WRITE;
	return operation == PERF_COUNT_HW_CACHE_OP_READ ||
	       (cache != PERF_COUNT_HW_CACHE_ITLB && cache != PERF_COUNT_HW_CACHE_BPU);
}

static char *cache_event_name(int cache, int operation, bool misses)
{
	return string_format("%s-%s%s", caches[cache][0], operations[operation][misses],
			     misses ? "-misses" : "");
}

/* Moves past a word and the hyphen after it, and returns the word's row; or -1. */
static int take_word(const char **text, spellings *rows, size_t count)
{
	for (size_t row = 0; row < count; row++) {
		for (size_t i = 0; i < SPELLINGS && rows[row][i]; i++) {
			size_t length = strlen(rows[row][i]);
			const char *end;

			if (strncasecmp(*text, rows[row][i], length) != 0)
				continue;
			end = *text + length;
			if (!*end || (*end == '-' && end[1])) {
				*text = *end ? end + 1 : end;
				return (int)row;
			}
		}
	}
	return -1;
}

static bool find_cache_event(struct event_spec *spec, const char *name)
{
	int cache = take_word(&name, caches, COUNT_OF(caches));
	int operation = take_word(&name, operations, COUNT_OF(operations));
	int result = take_word(&name, results, COUNT_OF(results));

	if (cache < 0 || *name || (operation < 0 && result < 0))
		return false;
	operation = MAX(operation, 0);
	result = MAX(result, 0);
	if (!cache_has(cache, operation))
		return false;
	spec->class = EVENT_CACHE;
	spec->canonical = cache_event_name(cache, operation, result);
	spec->attr.type = PERF_TYPE_HW_CACHE;
	spec->attr.config = cache | operation << 8 | result << 16;
	return true;
}

static const struct named_event *find_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(named_events); i++) {
		const struct named_event *event = &named_events[i];

		if (!strcasecmp(name, event->name) ||
		    (event->alias && !strcasecmp(name, event->alias)))
			return event;
	}
	return NULL;
}

bool event_names_find(struct event_spec *spec, const char *name)
{
	const struct named_event *event = find_named(name);

	if (!event)
		return find_cache_event(spec, name);
	spec->class = event->class;
	spec->canonical = string_copy(event->name);
	spec->attr.type = event->class == EVENT_SOFTWARE ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE;
	spec->attr.config = event->config;
	return true;
}

void event_names_list(name_list *names, enum event_class class)
{
	for (size_t i = 0; i < COUNT_OF(named_events); i++)
		if (named_events[i].class == class)
			name_list_add(names, "%s", named_events[i].name);
	if (class != EVENT_CACHE)
		return;
	for (int cache = 0; cache < (int)COUNT_OF(caches); cache++)
		for (int operation = 0; operation < (int)COUNT_OF(operations); operation++)
			for (int misses = 0; misses < 2 && cache_has(cache, operation); misses++)
				array_push(names, cache_event_name(cache, operation, misses));
}

const char *event_names_alias(const char *canonical)
{
	const struct named_event *event = find_named(canonical);

	return event ? event->alias : NULL;
}
