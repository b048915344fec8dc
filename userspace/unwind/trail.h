/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The outer frames of a thread's last stack, which its next one mostly has too. Walking through
 * them again would read the same few words of the stack, so if those are unchanged it can be left
 * out.
 */
#ifndef KSAMPLER_UNWIND_TRAIL_H
#define KSAMPLER_UNWIND_TRAIL_H

#include "base/array.h"
#include "profile/sample.h"
#include "unwind/user_state.h"

#define TRAIL_MAX_STEPS 1024

/* A frame that was reached by a return address. In a chain, only ip is known. */
struct trail_step {
	uint64_t ip, sp, bp;
	/* The other word that was read on the way from its callee, if any; else the one with ip. */
	uint64_t word_address, word;
	bool can_be_joined;	 /* its site lasts, and ip, sp and bp are all that it depends on */
	bool can_be_checked;	 /* the way from its callee depends on those two words alone */
	bool is_under_outermost; /* it, or a caller of it, is such a site */
};

typedef ARRAY(struct trail_step) trail_steps;

/* A zeroed one is empty. Its owner empties it when an address may come to mean other code. */
struct trail {
	trail_steps steps; /* from the root */
	bool is_chain;
	enum cut chain_cut;  /* how that ended */
	size_t chain_unused; /* the addresses beyond where it did */
};

/* One walk's progress along a trail. */
struct trail_search {
	const struct trail *trail;
	size_t left; /* steps that are not behind the walk, and not known to have changed */
	size_t checked;
	const struct stack_extent *extent; /* that has the root */
};

struct trail_search trail_begin(const struct trail *trail, const struct user_state *state);

size_t trail_check(struct trail_search *search);

/* How many steps are sure to be this frame and its callers; or 0. sp must ascend from call to call.
 */
static inline size_t trail_match(struct trail_search *search, uint64_t ip, uint64_t sp, uint64_t bp)
{
	const struct trail_step *steps = search->trail->steps.items;

	while (search->left && steps[search->left - 1].sp < sp)
		search->left--;
	if (!search->left || steps[search->left - 1].sp != sp || steps[search->left - 1].ip != ip ||
	    steps[search->left - 1].bp != bp)
		return 0;
	return trail_check(search);
}

/* How many steps are the outermost used addresses of the state's chain. */
size_t trail_match_chain(const struct trail *trail, const struct user_state *state);

/* Keeps so many steps, and adds what it can of a walk's, which come leaf first. */
void trail_extend(struct trail *trail, size_t kept, const trail_steps *walked);

#endif
