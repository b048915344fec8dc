/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A stream's lines, whatever ends them, and an account of those that could not be read. */
#ifndef KSAMPLER_FORMAT_LINES_H
#define KSAMPLER_FORMAT_LINES_H

#include "base/notes.h"
#include "base/span.h"
#include "format/stream.h"

#define LINES_MAX_BYTES (64 * MIB)

struct lines {
	struct stream *stream;
	struct span block; /* whole lines, yet to be taken */
	bool has_returns;
	bool is_too_long;
	uint64_t number; /* of the last one taken */
	uint64_t bad;
	struct notes complaints;
};

/* The lines at the start of a stream, which stays unread. They need no lines_finish. */
struct lines lines_preview(struct stream *stream);

/* The line has no byte order mark, and lasts until the next is taken. Returns false at the end. */
bool lines_next(struct lines *lines, struct span *line);

/* Notes that the last line was left out. why goes on from "as it". */
void lines_complain(struct lines *lines, struct span line, const char *why);

/* Moves the complaints to the warnings, or drops them if those are NULL. */
MUST_USE struct error *lines_finish(struct lines *lines, struct notes *warnings);

#endif
