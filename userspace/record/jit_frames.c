// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/jit_frames.h"

void jit_frames_init(struct jit_frames *frames, struct profile *profile)
{
	frames->profile = profile;
}

void jit_frames_deinit(struct jit_frames *frames)
{
}

void jit_frames_forget(struct jit_frames *frames)
{
}

uint32_t jit_frames_find(struct jit_frames *frames, const struct process *process, uint32_t tid,
			 const struct mapping *mapping, uint64_t address, uint64_t time)
{
	struct profile *profile = frames->profile;
	const char *path = *mapping->file->path == '[' ? mapping->file->path : "[anon]";
	struct object object = { .path = string_table_intern(&profile->strings, path),
				 .kind = OBJECT_JIT };

	return table_intern(&profile->frames,
			    &(struct frame){ .offset = address,
					     .object = table_intern(&profile->objects, &object) });
}

void jit_frames_catch_up(struct jit_frames *frames, bool is_last)
{
}
