/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Watches the host's load, and says when it has stayed above a threshold. */
#ifndef KSAMPLER_SERVICE_TRIGGER_H
#define KSAMPLER_SERVICE_TRIGGER_H

#include "service/settings.h"

enum {
	LOAD_CPU,
	LOAD_SYSTEM,
	LOAD_CPU_PRESSURE,
	LOAD_MEMORY_PRESSURE,
	LOAD_IO_PRESSURE,
	LOAD_COUNT
};

/* Counters that only grow: each load's part, and the whole that it is a part of. */
struct load_counters {
	double parts[LOAD_COUNT];
	double wholes[LOAD_COUNT];
};

struct trigger {
	const struct settings *settings;
	struct load_counters last;
	uint64_t looked_at;
	uint64_t above_since[LOAD_COUNT]; /* or 0 */
	uint64_t quiet_until;
};

/* Fails if a threshold is for something that this kernel doesn't measure. */
MUST_USE struct error *trigger_init(struct trigger *trigger, const struct settings *settings);

/* Call it about once a second. Returns, to be freed, why a burst should begin; or NULL. */
char *trigger_look(struct trigger *trigger, uint64_t now);

/* The same, for counters that were read at that time. */
char *trigger_judge(struct trigger *trigger, const struct load_counters *counters, uint64_t now);

#endif
