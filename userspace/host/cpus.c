// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/cpus.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "host/system.h"

unsigned int cpus_count(const struct cpus *cpus)
{
	unsigned int count = 0;

	for (size_t i = 0; i < COUNT_OF(cpus->bits); i++)
		count += __builtin_popcountll(cpus->bits[i]);
	return count;
}

bool cpus_parse(struct cpus *cpus, const char *list)
{
	for (;; list++) {
		uint64_t first, last;

		if (!text_take_number(&list, CPUS_MAX - 1, &first))
			return false;
		last = first;
		if (*list == '-') {
			list++;
			if (!text_take_number(&list, CPUS_MAX - 1, &last) || last < first)
				return false;
		}
		while (first <= last)
			cpus_set(cpus, first++, true);
		if (*list != ',')
			return !*list;
	}
}

char *cpus_format(const struct cpus *cpus)
{
	char *list = NULL;
	size_t size;
	FILE *out = memory_require(open_memstream(&list, &size));

	for (unsigned int cpu = 0; cpu < CPUS_MAX; cpu++) {
		unsigned int first = cpu;

		if (!cpus_contain(cpus, cpu))
			continue;
		while (cpu + 1 < CPUS_MAX && cpus_contain(cpus, cpu + 1))
			cpu++;
		fprintf(out, "%s%u", ftell(out) ? "," : "", first);
		if (cpu > first)
			fprintf(out, "-%u", cpu);
	}
	fclose(out);
	return memory_require(list);
}

static bool read_list(struct cpus *cpus, const char *name)
{
	AUTO_FREE char *list = system_read_line("/sys/devices/system/cpu/%s", name);

	memset(cpus, 0, sizeof(*cpus));
	return list && cpus_parse(cpus, list + strspn(list, " "));
}

void cpus_online(struct cpus *cpus)
{
	/* A chroot may have no /sys. */
	if (!read_list(cpus, "online"))
		for (long cpu = MIN(sysconf(_SC_NPROCESSORS_ONLN), CPUS_MAX); cpu-- > 0;)
			cpus_set(cpus, cpu, true);
}

void cpus_present(struct cpus *cpus)
{
	if (!read_list(cpus, "present"))
		cpus_online(cpus);
}

void cpus_nohz_full(struct cpus *cpus)
{
	read_list(cpus, "nohz_full");
}

struct error *cpus_check_online(const struct cpus *named, const char *verb)
{
	AUTO_FREE char *list = NULL;
	struct cpus online;

	cpus_online(&online);
	list = cpus_format(&online);
	cpus_for_each(cpu, named)
		if (!cpus_contain(&online, cpu))
			return error_advise(error_usage("cannot %s CPU %u: it is offline, or "
							"this host has no such CPU",
							verb, cpu),
					    "choose from the online CPUs: %s", list);
	return NULL;
}

char *cpus_choose(struct cpus *cpus)
{
	struct cpus quiet;

	if (cpus_count(cpus))
		return NULL;
	cpus_present(cpus);
	cpus_nohz_full(&quiet);
	cpus_for_each(cpu, &quiet)
		cpus_set(cpus, cpu, false);
	return cpus_count(&quiet) ? cpus_format(&quiet) : NULL;
}
