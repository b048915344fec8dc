// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/drawing.h"

#include "view/account.h"

#define MAX_TITLE_BYTES 60

static struct error *write_picture(FILE *out, const struct reading *reading, const void *context)
{
	struct flamegraph_options options = *(const struct flamegraph_options *)context;
	const struct facts *facts = &reading->profile.facts;
	const char *target = facts_text(facts, FACT_TARGET);
	size_t length = strnlen(target, MAX_TITLE_BYTES);
	AUTO_FREE char *title = NULL;
	AUTO_FREE char *subtitle = reading->profile.is_recording ?
					   account_subtitle(facts, &reading->summary) :
					   string_copy("");

	/* Not within a character. */
	while (length && (target[length] & 0xc0) == 0x80)
		length--;
	title = string_format("%.*s%s", (int)length, target, target[length] ? "..." : "");
	if (!options.title)
		options.title = *title ? title : "Flame Graph";
	if (!options.subtitle)
		options.subtitle = subtitle;
	options.unit = facts_unit(facts);
	flamegraph_write(out, &reading->tree, &options);
	return NULL;
}

struct error *drawing_make(const struct reading_options *files,
			   const struct flamegraph_options *options)
{
	return reading_convert(files, true, write_picture, options);
}

bool drawing_is_named(const char *path)
{
	const char *dot = strrchr(path, '.');

	return dot && !strcasecmp(dot, ".svg");
}
