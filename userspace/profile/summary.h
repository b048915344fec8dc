/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a profile accounts for itself: its samples, counted by what became of them. */
#ifndef KSAMPLER_PROFILE_SUMMARY_H
#define KSAMPLER_PROFILE_SUMMARY_H

#include "profile/sample.h"

struct summary {
	uint64_t samples; /* idle ones apart, here and below */
	double weight;
	uint64_t truncated;
	uint64_t by_cut[CUT_COUNT];
	uint64_t guessed;
	uint64_t idle_samples;
	double idle_weight;
};

/* A sample_sink function; the context is a summary that began zeroed. */
void summary_add(void *summary, const struct sample *sample);

struct cut_description {
	const char *key; /* in JSON */
	const char *cause;
};

extern const struct cut_description cut_descriptions[CUT_COUNT];

#endif
