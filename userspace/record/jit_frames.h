/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Frames for code that has no file: what a JIT has compiled. An address whose name is not sure
 * yet gets an unnamed frame with a ticket, and waits for a late name.
 */
#ifndef KSAMPLER_RECORD_JIT_FRAMES_H
#define KSAMPLER_RECORD_JIT_FRAMES_H

#include "profile/profile.h"
#include "record/jit_program.h"

struct jit_frames {
	struct profile *profile;
	ARRAY(struct jit_program *) programs;
	struct jit_program *last_used;
	struct table waiting;
	struct jit_budget budget;
	uint64_t next_budget;
};

void jit_frames_init(struct jit_frames *frames, struct profile *profile);
void jit_frames_deinit(struct jit_frames *frames);

/* Returns the frame for an address in a mapping that has no usable file. */
uint32_t jit_frames_find(struct jit_frames *frames, const struct viewpoint *viewpoint,
			 const struct mapping *mapping, uint64_t address);

/* Call it for every exec, in order with the samples. */
void jit_frames_exec(struct jit_frames *frames, uint32_t pid, uint64_t time);

/* Call it before each flush: it reads what the programs have written, and adds late names. */
void jit_frames_catch_up(struct jit_frames *frames, bool is_last);

#endif
