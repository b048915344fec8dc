/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's unwinder. */
#ifndef KSAMPLER_COMPAT_UNWIND_H
#define KSAMPLER_COMPAT_UNWIND_H

#include <asm/unwind.h>

#include "compat/task.h"

/* How far from the place of the user's registers a kernel thread's first frame may lie. */
#define ROOT_FRAME_SLACK 256UL

/*
 * Whether a finished walk missed the root, judged by where it ended. unwind_error() won't do: it
 * is set for whole stacks that are unfit for live patching, and clear for a walk that stops in a
 * retpoline. Only ORC keeps its position; with frame pointers, stacks are taken as they come.
 */
static inline bool unwind_fell_short(struct unwind_state *state)
{
#ifdef CONFIG_UNWINDER_ORC
	unsigned long root = (unsigned long)task_pt_regs(state->task);

	if (state->regs && user_mode(state->regs))
		return false;
	return state->sp < root - ROOT_FRAME_SLACK || state->sp > root + ROOT_FRAME_SLACK;
#else
	return false;
#endif
}

#endif
