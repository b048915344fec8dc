/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text that perf script prints. */
#ifndef KSAMPLER_FORMAT_PERF_TEXT_H
#define KSAMPLER_FORMAT_PERF_TEXT_H

#include "format/intake.h"
#include "profile/tallies.h"

/* Whether the stream's first lines are more like this text than like folded stacks. */
bool perf_text_is_recognised(struct stream *stream);

/* Keeps the samples of one event, and says which others there were. */
MUST_USE struct error *perf_text_read(struct intake *intake);

enum perf_field {
	FIELD_COMM,
	FIELD_PID,
	FIELD_TID,
	FIELD_CPU,
	FIELD_TIME,
	FIELD_PERIOD,
	FIELD_EVENT,
	FIELD_IP,
	FIELD_SYM,
	FIELD_SYMOFF,
	FIELD_DSO,
	FIELD_SRCLINE,
	FIELD_TRACE, /* there is nothing to print for it */
	FIELD_COUNT,
};

extern const char *const perf_field_names[FIELD_COUNT];

struct perf_text_options {
	bool fields[FIELD_COUNT];
	bool with_header;
	bool with_nanoseconds;
	bool hides_inlined;
};

/* The tallies must have every grain. */
void perf_text_write(FILE *out, const struct tallies *tallies,
		     const struct perf_text_options *options);

#endif
