/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names a stack that a process has walked for itself, and tells whether it reached its root. */
#ifndef KSAMPLER_RECORD_WALKED_STACK_H
#define KSAMPLER_RECORD_WALKED_STACK_H

#include "record/user_sites.h"

struct walked_stack {
	const uint64_t *addresses; /* leaf first; all but that are return addresses */
	size_t count;
	bool is_at_limit; /* of the walker's depth */
};

/* Sets the sample's stack, cut and flags. Call user_sites_enter first. frames is scratch space. */
void walked_stack_name(const struct walked_stack *stack, struct user_sites *sites, id_array *frames,
		       struct sample *sample);

#endif
