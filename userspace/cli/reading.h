/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands that read a profile share: -i and -o, and the reading itself. */
#ifndef KSAMPLER_CLI_READING_H
#define KSAMPLER_CLI_READING_H

#include "base/output_file.h"
#include "cli/options.h"
#include "profile/call_tree.h"
#include "profile/summary.h"

#define DEFAULT_RECORDING "ksampler.data"

/* Rows for a command's table of options, whose own long options start at READING_OPTIONS_END. */
enum { OPTION_IDLE = LONG_OPTION, READING_OPTIONS_END };
/* clang-format off */
#define FILE_OPTIONS { "input", required_argument, NULL, 'i' }, { "output", required_argument, NULL, 'o' }
#define IDLE_OPTION  { "idle", no_argument, NULL, OPTION_IDLE }
/* clang-format on */

struct reading_options {
	const char *input;
	const char *output;
	bool with_idle;
	bool with_lines;
};

/* Takes one of the options above. */
MUST_USE struct error *reading_take_option(struct reading_options *options, int option,
					   const char *value);

/* Takes the input from the operands, if it is there, and checks that the output is not the input.
 */
MUST_USE struct error *reading_take_operands(struct reading_options *options, int argc,
					     char **argv);

struct reading {
	const char *name; /* of the input, for messages */
	struct profile profile;
	struct summary summary;
	struct call_tree tree;
	bool has_tree;
};

typedef struct error *reading_writer(FILE *out, const struct reading *reading, const void *context);

/*
 * Reads the input, shows its warnings, and has the output written. With wants_tree, standard
 * input is the default if it has data, and an input with no samples is an error.
 */
MUST_USE struct error *reading_convert(const struct reading_options *options, bool wants_tree,
				       reading_writer *write_output, const void *context);

#endif
