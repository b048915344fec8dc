/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What must be said about counts that are missing, partial or from another source. */
#ifndef KSAMPLER_COUNTERS_REMARKS_H
#define KSAMPLER_COUNTERS_REMARKS_H

#include "base/notes.h"
#include "counters/sheet.h"

struct remark {
	const char *kind; /* such as "not supported"; NULL if there is nothing to say */
	const char *cause;
	const char *remedy; /* or NULL */
};

/* Its texts live as long as the counter. */
struct remark remark_on(const struct counter *counter, const struct count *count);

/* Whether a count has a row. Those that are shown only if supported go without a word. */
bool count_is_shown(const struct counter *counter, const struct count *count);

/* The remarks on one or more sheets, each made once. Zeroed, there are none. */
struct remarks {
	ARRAY(struct shared_remark) list;
	size_t said;
};

void remarks_gather(struct remarks *remarks, const struct sheet *sheet);

/* Passes on each that is new as an error, such as "not supported (cycles): ...". */
void remarks_say(struct remarks *remarks, const counter_array *counters,
		 void (*say)(const struct error *));

void remarks_deinit(struct remarks *remarks);

#endif
