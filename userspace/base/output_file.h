/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A file that replaces another only when told to. Until then it has a temporary name beside it,
 * so a run that fails early leaves the old file alone. Under sudo it belongs to the user who
 * asked. "-" is standard output; a pipe or device is written in place.
 */
#ifndef KSAMPLER_BASE_OUTPUT_FILE_H
#define KSAMPLER_BASE_OUTPUT_FILE_H

#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

struct output_file {
	FILE *stream;
	const char *path; /* the caller's */
	char *temporary;  /* NULL once the file has its name */
	bool keeps_old;
};

enum output_kind {
	OUTPUT_ORDINARY,
	OUTPUT_RECORDING, /* mode 0600, and the file that it replaces becomes PATH.old */
};

/* Fails now if a later step is bound to. A zeroed or failed file may be closed. */
MUST_USE struct error *output_file_open(struct output_file *file, const char *path,
					enum output_kind kind);

/* Gives the file its name. Writing may go on. */
MUST_USE struct error *output_file_publish(struct output_file *file);

/* Reports a failed write, or else publishes; closes either way. */
MUST_USE struct error *output_file_finish(struct output_file *file);

/* Removes the file unless it was published. */
void output_file_close(struct output_file *file);

#endif
