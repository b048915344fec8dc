/* SPDX-License-Identifier: MIT */
/* Where samples go: to a file, or to ksampler record. */
#ifndef KSAMPLER_LIBRARY_OUTPUT_H
#define KSAMPLER_LIBRARY_OUTPUT_H

#include "library/system.h"

/* All are called with signals blocked, and must be async-signal-safe. */
struct output {
	/* On any thread. The addresses are as WALK_FOR_PROFILE gives them. */
	void (*add)(const uint64_t *addresses, size_t count, uint64_t periods);
	/* Returns false if no more samples are wanted. */
	bool (*flush)(void);
	/* In a child, which must leave its parent's samples alone. It goes on if this is true. */
	bool (*after_fork)(void);
};

#endif
