/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Frames for code that has no file: what a JIT has compiled. */
#ifndef KSAMPLER_RECORD_JIT_FRAMES_H
#define KSAMPLER_RECORD_JIT_FRAMES_H

#include "process/tasks.h"
#include "profile/profile.h"

struct jit_frames {
	struct profile *profile;
};

void jit_frames_init(struct jit_frames *frames, struct profile *profile);
void jit_frames_deinit(struct jit_frames *frames);

/* Call it whenever the profile forgets its ids. */
void jit_frames_forget(struct jit_frames *frames);

/* The frame for an address in the mapping, as it was at this time. tid is the sampled thread. */
uint32_t jit_frames_find(struct jit_frames *frames, const struct process *process, uint32_t tid,
			 const struct mapping *mapping, uint64_t address, uint64_t time);

/* Call it before each flush of the recording; is_last before the final one. */
void jit_frames_catch_up(struct jit_frames *frames, bool is_last);

#endif
