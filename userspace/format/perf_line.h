/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The lines of perf script's text. Which fields they have varies with perf's version and -F:
 *
 *   my thread 12/34 [001] 5678.901234:     250000 cpu-clock:
 *           7f12a4b05e10 read+0x10 (/usr/lib64/libc.so.6)
 */
#ifndef KSAMPLER_FORMAT_PERF_LINE_H
#define KSAMPLER_FORMAT_PERF_LINE_H

#include "base/span.h"

struct perf_header {
	struct span name;
	bool has_pid, has_tid, has_cpu, has_time;
	uint32_t pid, tid, cpu;
	uint64_t time;
	uint64_t period; /* 0 if it has none */
	struct span event;
	struct span rest; /* a tracepoint's fields, or the sample's only frame */
};

struct perf_frame {
	uint64_t address;
	struct span symbol;
	uint64_t distance; /* from the symbol's start */
	struct span object;
};

/* A line with neither a time nor an event passes only if is_lenient. */
bool perf_line_header(struct span line, bool is_lenient, struct perf_header *header);
bool perf_line_frame(struct span line, struct perf_frame *frame);

/* Splits the symbol and the object anew, at this opening bracket. */
void perf_frame_split(struct perf_frame *frame, struct span text, const char *bracket);

#endif
