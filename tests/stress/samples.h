/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Holds every byte of a sample against what may be there. */
#ifndef STRESS_SAMPLES_H
#define STRESS_SAMPLES_H

#include "uapi/ksampler.h"

#include "common.h"

/* What a session's samples must keep to. */
struct terms {
	uint64_t since;
	uint32_t flags; /* those that it may have */
	uint32_t stack_bytes;
	pid_t only; /* the one process, or 0 */
	bool in_namespace;
};

/* Finds where the kernel's code is. */
void samples_init(void);

/* The record's size is known to be within the ring. */
void sample_check(const struct ksampler_sample *sample, const struct terms *terms);
void wait_check(const struct ksampler_wait *wait, uint64_t latest);

#endif
