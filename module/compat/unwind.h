/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's unwinder. */
#ifndef KSAMPLER_COMPAT_UNWIND_H
#define KSAMPLER_COMPAT_UNWIND_H

#include <asm/unwind.h>

/*
 * Whether a finished walk missed the root. Only ORC can tell: the frame-pointer unwinders report
 * whatever makes a stack unfit for live patching, which many whole stacks are.
 */
static inline bool unwind_fell_short(struct unwind_state *state)
{
	return IS_ENABLED(CONFIG_UNWINDER_ORC) && unwind_error(state);
}

#endif
