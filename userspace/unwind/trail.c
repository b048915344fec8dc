// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/trail.h"

struct trail_search trail_begin(const struct trail *trail, const struct user_state *state)
{
	struct trail_search search = { trail };

	for (size_t i = 0; trail->steps.count && !state->has_chain && i < state->extent_count;
	     i++) {
		if (trail->steps.items->sp - state->extents[i].address <= state->extents[i].bytes) {
			search.extent = &state->extents[i];
			search.left = trail->steps.count;
		}
	}
	return search;
}

static uint64_t word_at(const struct stack_extent *extent, uint64_t address)
{
	uint64_t word;

	memcpy(&word, extent->copy + (address - extent->address), sizeof(word));
	return word;
}

/* From the root inwards, so that no word is compared twice in a walk. */
size_t trail_check(struct trail_search *search)
{
	const struct trail_step *steps = search->trail->steps.items,
				*joined = steps + search->left - 1;
	const struct trail_step *step = steps + search->checked;
	const struct stack_extent extent = *search->extent;

	if (joined->sp < extent.address)
		return 0;
	while (step < joined && word_at(&extent, step->sp - 8) == step->ip &&
	       word_at(&extent, step->word_address) == step->word)
		step++;
	search->checked = step - steps;
	if (step >= joined)
		return search->left;
	search->left = search->checked + 1;
	return 0;
}

size_t trail_match_chain(const struct trail *trail, const struct user_state *state)
{
	size_t used = state->chain_length - MIN(trail->chain_unused, state->chain_length);
	size_t most = state->chain_is_cut ? 0 : MIN(used, trail->steps.count);
	const struct trail_step *step = trail->steps.items;
	const uint64_t *address = state->chain + used, *end = address - most;

	for (; address != end && step->ip == address[-1]; address--)
		step++;
	return state->chain + used - address;
}

void trail_extend(struct trail *trail, size_t kept, const trail_steps *walked)
{
	trail_steps *steps = &trail->steps;

	steps->count = kept;
	for (size_t i = walked->count; i-- > 0 && steps->count < TRAIL_MAX_STEPS;) {
		const struct trail_step *caller =
			steps->count ? &steps->items[steps->count - 1] : NULL;
		bool is_under_outermost = caller && caller->is_under_outermost;

		if (!walked->items[i].can_be_joined || (caller && !caller->can_be_checked))
			break;
		array_push(steps, walked->items[i]);
		steps->items[steps->count - 1].is_under_outermost |= is_under_outermost;
	}
}
