/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Everything for the user that isn't data. It goes to standard error, cleaned of control codes. */
#ifndef KSAMPLER_CLI_MESSAGES_H
#define KSAMPLER_CLI_MESSAGES_H

#include "base/error.h"
#include "base/notes.h"

void message(const char *format, ...) PRINTF_LIKE(1, 2);
void message_error(const struct error *error);

/* Shows the notes after the first *shown, and updates that count. */
void message_notes(const struct notes *notes, size_t *shown);

/*
 * Shows a line that the next one replaces, if this is the foreground job of a terminal. "" erases
 * it, as any message does. With aside, it keeps to the right edge, away from a command's output.
 */
void message_progress(const char *text, bool aside);

#endif
