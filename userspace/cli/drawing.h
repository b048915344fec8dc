/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From an input to a flame graph's file, for flamegraph and for record -o NAME.svg. */
#ifndef KSAMPLER_CLI_DRAWING_H
#define KSAMPLER_CLI_DRAWING_H

#include "cli/reading.h"
#include "view/flamegraph.h"

/* A title or subtitle that is NULL comes from the recording. */
MUST_USE struct error *drawing_make(const struct reading_options *files,
				    const struct flamegraph_options *options);

/* Whether the name asks for a picture. */
bool drawing_is_named(const char *path);

#endif
