/* SPDX-License-Identifier: GPL-2.0-or-later */
/* speedscope's own JSON: a sampled profile for each thread, the busiest first. */
#ifndef KSAMPLER_FORMAT_SPEEDSCOPE_H
#define KSAMPLER_FORMAT_SPEEDSCOPE_H

#include "profile/call_tree.h"

/* The tallies must have GRAIN_THREAD and GRAIN_ORDER, and the tree must be theirs. */
void speedscope_write(FILE *out, const struct tallies *tallies, const struct call_tree *tree,
		      const char *title);

#endif
