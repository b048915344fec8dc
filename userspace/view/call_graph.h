/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A report as a graph for Graphviz: a box for each function, and an arrow for each call. */
#ifndef KSAMPLER_VIEW_CALL_GRAPH_H
#define KSAMPLER_VIEW_CALL_GRAPH_H

#include "profile/report.h"

struct call_graph_options {
	const char *title;
	const char *unit;
	double percent_limit; /* of a function's Children */
	size_t max_functions;
};

/* The report must be sorted by Children. */
void call_graph_write(FILE *out, const struct report *report,
		      const struct call_graph_options *options);

#endif
