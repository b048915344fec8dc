// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/commands.h"
#include "cli/reading.h"
#include "view/account.h"

/* clang-format off */
static const char help[] =
	"usage: ksampler info [OPTIONS] [FILE...]\n\n"
	"Says what a profile holds, what it lost, and how it was made.\n\n"
	INPUT_HELP
	"                            (default: " DEFAULT_RECORDING ")\n"
	"  -o, --output FILE         (default: standard output)\n"
	"      --json                write one JSON object\n\n"
	FILTER_HELP
	"Examples:\n"
	"  ksampler info\n"
	"  ksampler info --json ksampler.data.old | jq .lost\n";
/* clang-format on */

enum { OPTION_JSON = READING_OPTIONS_END };

static const struct option known_options[] = {
	READING_OPTIONS,
	ID_OPTIONS,
	{ "json", no_argument, NULL, OPTION_JSON },
	{ 0 },
};

struct options {
	struct reading_options reading;
	bool json;
};

static struct error *take_option(void *context, int option, const char *value)
{
	struct options *options = context;

	options->json |= option == OPTION_JSON;
	return reading_take_option(&options->reading, option, value);
}

static struct error *write_account(FILE *out, const struct reading *reading, const void *context)
{
	const struct options *options = context;
	const char *path = options->reading.input ? options->reading.input : DEFAULT_RECORDING;

	(options->json ? account_write_json : account_write_text)(out, &reading->profile.facts,
								  &reading->summary, path);
	return NULL;
}

static struct error *run(int argc, char **argv, int *status)
{
	static const struct reading_needs needs = { GRAIN_THREAD, .takes_two_counts = true,
						    .wants_account = true };
	struct options options = { .json = false };
	bool helped;
	struct error *error =
		reading_parse(&(struct option_parser){ known_options, take_option, help }, &options,
			      argc, argv, &helped);

	if (!error && !helped)
		error = reading_convert(&options.reading, &needs, write_account, &options);
	reading_options_deinit(&options.reading);
	return error;
}

const struct command info_command = { "info", "say what a profile holds, and what it lost", help,
				      run };
