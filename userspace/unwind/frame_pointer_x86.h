/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the frame pointer of a thread whose registers /proc doesn't give, from the prologue of
 * the first function that needs it.
 */
#ifndef KSAMPLER_UNWIND_FRAME_POINTER_X86_H
#define KSAMPLER_UNWIND_FRAME_POINTER_X86_H

#include "unwind/user_state.h"

struct code_reader {
	bool (*read)(const void *context, uint64_t address, void *to, size_t bytes);
	const void *context;
};

/* Whether the bytes before the address can be a call, as they are before a return address. */
bool code_follows_call(struct code_reader code, uint64_t address);

/*
 * function is where that function starts, and sp is its own. Gives the first place above its
 * locals that is followed by a return address. That is a guess, to be confirmed by unwinding.
 */
bool frame_pointer_guess(const struct user_state *state, struct code_reader code, uint64_t function,
			 uint64_t sp, uint64_t *bp);

#endif
