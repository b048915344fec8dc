/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a sheet as perf stat would: a table, separated columns, or a JSON object on each line. */
#ifndef KSAMPLER_COUNTERS_LAYOUT_H
#define KSAMPLER_COUNTERS_LAYOUT_H

#include "counters/scope.h"
#include "counters/sheet.h"

enum layout_style {
	LAYOUT_TABLE,
	LAYOUT_COLUMNS,
	LAYOUT_JSON,
};

struct layout {
	enum layout_style style;
	const char *separator; /* of columns */
	const char *title;     /* of a table: what was counted */
	bool has_intervals;
	bool has_repeats;
	unsigned int sheets_written;
};

void layout_write(struct layout *layout, FILE *out, const struct sheet *sheet,
		  const struct scope *scope);

/* Whether user and system time go under the table, and not in rows of their own. */
static inline bool layout_has_footer(const struct layout *layout, const struct scope *scope)
{
	return layout->style == LAYOUT_TABLE && !layout->has_intervals && !scope->per_cpu;
}

#endif
