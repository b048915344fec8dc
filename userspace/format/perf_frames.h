/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a frame in perf script's text to a profile's frames. */
#ifndef KSAMPLER_FORMAT_PERF_FRAMES_H
#define KSAMPLER_FORMAT_PERF_FRAMES_H

#include "format/intake.h"
#include "format/perf_line.h"

/*
 * Appends them, innermost first: a JIT's name may list inlined methods. With the intake's
 * folding they have stackcollapse-perf.pl's labels, and those depend on is_java.
 */
void perf_frames_add(struct intake *intake, const struct perf_frame *frame, bool is_java,
		     id_array *frames);

/* Returns the frame with the line that perf script -F +srcline printed after it. */
uint32_t perf_frames_locate(struct intake *intake, uint32_t frame, struct span line);

#endif
