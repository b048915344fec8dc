/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Folded text: a line for each stack, "root;caller;leaf count". */
#ifndef KSAMPLER_FORMAT_FOLDED_H
#define KSAMPLER_FORMAT_FOLDED_H

#include "format/intake.h"
#include "profile/call_tree.h"

/* Whether the line ends in a count, and has something before it. */
bool folded_is_line(struct span line);

/* Fails if the text is of another kind. */
MUST_USE struct error *folded_read(struct intake *intake);

/* Writes lines in bytewise order. before is NULL, or each node's first count of two. */
void folded_write(FILE *out, const struct call_tree *tree, const double *before);

#endif
