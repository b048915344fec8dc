/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a recording says about itself. Zeroed facts are empty: "" and 0. */
#ifndef KSAMPLER_PROFILE_FACTS_H
#define KSAMPLER_PROFILE_FACTS_H

#include "base/notes.h"

enum text_fact {
	FACT_BACKEND,
	FACT_EVENT,
	FACT_UNIT,
	FACT_CALL_GRAPH,
	FACT_TARGET,
	FACT_CPUS,
	FACT_HOST,
	FACT_KERNEL,
	FACT_RECORDER,
	FACT_DISTRIBUTION, /* os-release's ID, then its ID_LIKE */
	TEXT_FACT_COUNT,
};

enum number_fact {
	FACT_FREQUENCY,	  /* 0 if there is a period */
	FACT_PERIOD,	  /* events for each sample, or 0 */
	FACT_EVENT_COUNT, /* as the kernel counted them; 0 if it did not */
	FACT_START_TIME,  /* in nanoseconds since 1970 */
	FACT_DURATION,
	FACT_LOST,
	FACT_MISSED,
	FACT_GAPS,	      /* how often changes to tasks may have been missed */
	FACT_TARGET_CPU_TIME, /* 0 if it was not measured */
	FACT_RECORDER_CPU_TIME,
	FACT_RECORDER_MEMORY,
	FACT_SHOW_IDLE,
	FACT_FINISHED,
	NUMBER_FACT_COUNT,
};

/* What the weights of samples count. */
enum unit {
	UNIT_SAMPLES, /* at the base frequency */
	UNIT_EVENTS,
	UNIT_MICROSECONDS,
	UNIT_COUNT,
};

extern const char *const unit_names[UNIT_COUNT];

/* The keys in recordings. */
extern const char *const text_fact_keys[TEXT_FACT_COUNT];
extern const char *const number_fact_keys[NUMBER_FACT_COUNT];

struct facts {
	char *texts[TEXT_FACT_COUNT];
	uint64_t numbers[NUMBER_FACT_COUNT];
	struct notes notes; /* fallbacks, and what they leave out */
};

void facts_set_text(struct facts *facts, enum text_fact fact, const char *text);
void facts_deinit(struct facts *facts);
enum unit facts_unit(const struct facts *facts);

static inline const char *facts_text(const struct facts *facts, enum text_fact fact)
{
	return facts->texts[fact] ? facts->texts[fact] : "";
}

#endif
