/* SPDX-License-Identifier: MIT */
/*
 * A profile in gperftools' format. Every flush leaves a whole file, with its trailer and mappings.
 * Signals must be blocked in every call.
 */
#ifndef KSAMPLER_LIBRARY_PROFILE_FILE_H
#define KSAMPLER_LIBRARY_PROFILE_FILE_H

#include "library/output.h"

extern const struct output profile_file_output;

struct profile_status {
	const char *path; /* as it was given */
	time_t start_time;
	uint64_t samples;
	uint64_t evictions; /* stacks that have left memory */
	uint64_t bytes;
	int failure; /* the errno of the write after which there were no more */
};

/*
 * Replaces the file. A forked child goes on in STEM_PID, followed by the suffix; or with no stem,
 * or from a pipe or device, not at all. Sets errno on failure.
 */
bool profile_file_open(const char *path, int64_t period, const char *stem, const char *suffix);

/* The path lasts until the next open. */
struct profile_status profile_file_status(void);
struct profile_status profile_file_close(void);

#endif
