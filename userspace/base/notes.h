/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lines that the user should see, such as fallbacks and warnings. A zeroed list is empty. */
#ifndef KSAMPLER_BASE_NOTES_H
#define KSAMPLER_BASE_NOTES_H

#include "base/array.h"

/* Further notes are dropped. */
#define NOTES_MAX 100

struct notes {
	ARRAY(char *) lines;
};

/* A line that is there already is not added again. */
void notes_add(struct notes *notes, const char *format, ...) PRINTF_LIKE(2, 3);
void notes_deinit(struct notes *notes);

#endif
