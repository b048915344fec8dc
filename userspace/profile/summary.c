// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/summary.h"

const struct cut_description cut_descriptions[CUT_COUNT] = {
	[CUT_STACK_LIMIT] = { "stack_limit", "the stack was deeper than the part copied" },
	[CUT_STACK_UNREADABLE] = { "stack_unreadable", "part of the stack was not in memory, or "
						       "kernel.numa_balancing had hidden it" },
	[CUT_NO_MAPPING] = { "no_mapping", "an address was in no known code" },
	[CUT_NO_FILE] = { "no_file", "the code's file was gone, changed or unreadable" },
	[CUT_NO_UNWIND_INFO] = { "no_unwind_info", "the code has no unwind table" },
	[CUT_BAD_UNWIND_INFO] = { "bad_unwind_info", "an unwind rule could not be followed" },
	[CUT_NO_FRAME_POINTER] = { "no_frame_pointer", "the code keeps no frame pointer" },
	[CUT_NO_REGISTERS] = { "no_registers", "the kernel had not saved the registers" },
	[CUT_TOO_DEEP] = { "too_deep", "the stack has too many frames" },
	[CUT_KERNEL] = { "kernel", "the kernel's unwinder stopped early" },
	[CUT_DAMAGED] = { "damaged", "the callers were in a damaged part of the recording" },
	[CUT_OTHER] = { "other", "a cause that only a newer ksampler knows" },
};

void summary_add(void *context, const struct sample *sample)
{
	struct summary *summary = context;

	if (sample->flags & SAMPLE_IDLE) {
		summary->idle_samples++;
		summary->idle_weight += sample->weight;
		return;
	}
	summary->samples++;
	summary->weight += sample->weight;
	summary->by_cut[sample->cut]++;
	summary->truncated += sample->cut != CUT_NONE;
	summary->guessed += !!(sample->flags & SAMPLE_GUESSED);
}
