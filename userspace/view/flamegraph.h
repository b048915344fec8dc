/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A flame graph as one SVG that needs nothing else. It is drawn for viewers that run no script,
 * and also holds the boxes too narrow to draw, so that zoom and search miss nothing.
 */
#ifndef KSAMPLER_VIEW_FLAMEGRAPH_H
#define KSAMPLER_VIEW_FLAMEGRAPH_H

#include "profile/call_tree.h"

#define FLAMEGRAPH_DEFAULT_WIDTH 1200

struct flamegraph_options {
	const char *title;
	const char *subtitle;
	enum unit unit;
	unsigned int width; /* in pixels; 0 to fill the browser's window */
};

/* The tree's total must be above 0. The same tree gives the same bytes. */
void flamegraph_write(FILE *out, const struct call_tree *tree,
		      const struct flamegraph_options *options);

#endif
