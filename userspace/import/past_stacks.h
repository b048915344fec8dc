/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unwinds and names the user side of a perf.data file's samples. */
#ifndef KSAMPLER_IMPORT_PAST_STACKS_H
#define KSAMPLER_IMPORT_PAST_STACKS_H

#include "import/past_files.h"
#include "import/perf_sample.h"
#include "record/user_sites.h"

struct past_stacks {
	struct past_files *files;
	struct user_sites sites;
	struct table perf_maps; /* by pid */
	const struct process *process;
	struct site jit_site;
	struct unwinding result;
};

void past_stacks_init(struct past_stacks *stacks, struct profile *profile,
		      struct past_files *files);
void past_stacks_deinit(struct past_stacks *stacks);

/* Both fill the result: from registers and stack bytes, or from the addresses that perf has. */
void past_stacks_unwind(struct past_stacks *stacks, const struct process *process,
			const struct user_state *state);
void past_stacks_follow(struct past_stacks *stacks, const struct process *process,
			const uint64_t *chain, size_t count);

#endif
