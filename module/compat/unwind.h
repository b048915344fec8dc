/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's unwinder. */
#ifndef KSAMPLER_COMPAT_UNWIND_H
#define KSAMPLER_COMPAT_UNWIND_H

#include <asm/unwind.h>

/*
 * Whether a finished walk missed the root. Only ORC can tell: the frame-pointer unwinders report
 * whatever makes a stack unfit for live patching, which many whole stacks are. ORC too reports an
 * error for JIT code that it then gets through, so reaching the user's registers overrules that.
 */
static inline bool unwind_fell_short(struct unwind_state *state)
{
#ifdef CONFIG_UNWINDER_ORC
	return !(state->regs && user_mode(state->regs)) &&
	       (unwind_error(state) || !unwind_done(state));
#else
	return false;
#endif
}

#endif
