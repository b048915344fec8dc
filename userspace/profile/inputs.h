/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The inputs that were read into one profile, and how their samples are made to add up. */
#ifndef KSAMPLER_PROFILE_INPUTS_H
#define KSAMPLER_PROFILE_INPUTS_H

#include "profile/tallies.h"

/* Stands for a text fact that is not the same in all. */
#define INPUTS_DIFFER "several"

struct input {
	const char *name; /* for messages */
	struct facts facts;
};

typedef ARRAY(struct input) input_list;

void inputs_deinit(input_list *inputs);

/*
 * Gives the facts of the whole, and brings the tallies to its frequency and its clock. Fails if
 * the inputs measure different things.
 */
MUST_USE struct error *inputs_merge(const input_list *inputs, struct tallies *tallies,
				    struct facts *merged);

/* What to add to an input's times, for those of the whole. */
uint64_t input_time_offset(const struct input *input, const struct facts *merged);

#endif
