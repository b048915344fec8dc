/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Folded text: a line for each stack, "root;caller;leaf count". */
#ifndef KSAMPLER_FORMAT_FOLDED_H
#define KSAMPLER_FORMAT_FOLDED_H

#include "base/error.h"
#include "format/stream.h"
#include "profile/call_tree.h"

#define FOLDED_MAX_LINE_BYTES (64 * MIB)

/* Lines that cannot be read are named in warnings. Fails if the text is of another kind. */
MUST_USE struct error *folded_read(struct stream *stream, struct profile *profile,
				   struct sample_sink sink, struct notes *warnings);

/* Writes lines in bytewise order. mark_kernel ends the kernel's frames with "_[k]". */
void folded_write(FILE *out, const struct call_tree *tree, bool mark_kernel);

#endif
