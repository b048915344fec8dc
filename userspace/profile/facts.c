// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/facts.h"

const char *const unit_names[UNIT_COUNT] = { "samples", "events", "microseconds" };

const char *const text_fact_keys[TEXT_FACT_COUNT] = {
	[FACT_BACKEND] = "backend",   [FACT_EVENT] = "event",
	[FACT_UNIT] = "unit",	      [FACT_CALL_GRAPH] = "call_graph",
	[FACT_TARGET] = "target",     [FACT_CPUS] = "cpus",
	[FACT_HOST] = "host",	      [FACT_KERNEL] = "kernel",
	[FACT_RECORDER] = "recorder", [FACT_DISTRIBUTION] = "distribution",
};

const char *const number_fact_keys[NUMBER_FACT_COUNT] = {
	[FACT_FREQUENCY] = "frequency",
	[FACT_PERIOD] = "period",
	[FACT_EVENT_COUNT] = "event_count",
	[FACT_START_TIME] = "start_time",
	[FACT_DURATION] = "duration",
	[FACT_LOST] = "lost",
	[FACT_MISSED] = "missed",
	[FACT_GAPS] = "gaps",
	[FACT_TARGET_CPU_TIME] = "target_cpu_time",
	[FACT_RECORDER_CPU_TIME] = "recorder_cpu_time",
	[FACT_RECORDER_MEMORY] = "recorder_memory",
	[FACT_SHOW_IDLE] = "show_idle",
	[FACT_FINISHED] = "finished",
};

void facts_set_text(struct facts *facts, enum text_fact fact, const char *text)
{
	free(facts->texts[fact]);
	facts->texts[fact] = string_copy(text);
}

void facts_deinit(struct facts *facts)
{
	for (size_t i = 0; i < TEXT_FACT_COUNT; i++)
		free(facts->texts[i]);
	notes_deinit(&facts->notes);
}

enum unit facts_unit(const struct facts *facts)
{
	for (size_t unit = 0; unit < UNIT_COUNT; unit++)
		if (!strcmp(facts_text(facts, FACT_UNIT), unit_names[unit]))
			return unit;
	return UNIT_SAMPLES;
}
