/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sets of CPUs, and this machine's. */
#ifndef KSAMPLER_HOST_CPUS_H
#define KSAMPLER_HOST_CPUS_H

#include "base/error.h"

/* The most that a kernel for x86-64 can be built for. */
#define CPUS_MAX 8192

struct cpus {
	uint64_t bits[CPUS_MAX / 64];
};

static inline bool cpus_contain(const struct cpus *cpus, unsigned int cpu)
{
	return cpus->bits[cpu / 64] >> cpu % 64 & 1;
}

static inline void cpus_set(struct cpus *cpus, unsigned int cpu, bool member)
{
	cpus->bits[cpu / 64] &= ~(UINT64_C(1) << cpu % 64);
	cpus->bits[cpu / 64] |= (uint64_t)member << cpu % 64;
}

#define cpus_for_each(cpu, cpus)                          \
	for (unsigned int cpu = 0; cpu < CPUS_MAX; cpu++) \
		if (cpus_contain(cpus, cpu))

unsigned int cpus_count(const struct cpus *cpus);

/* Adds a list such as "0,4-7" to the set. */
bool cpus_parse(struct cpus *cpus, const char *list);

/* Returns such a list, to be freed. */
char *cpus_format(const struct cpus *cpus);

void cpus_online(struct cpus *cpus);

/* The online CPUs, and those that can be brought online. */
void cpus_present(struct cpus *cpus);

/* The CPUs that were set aside to run without interrupts. */
void cpus_nohz_full(struct cpus *cpus);

/* verb is what cannot be done if one of them isn't, such as "sample". */
MUST_USE struct error *cpus_check_online(const struct cpus *named, const char *verb);

/*
 * Fills an empty set with the present CPUs but for the nohz_full ones. Returns the list of those
 * left out, to be freed; or NULL.
 */
char *cpus_choose(struct cpus *cpus);

#endif
