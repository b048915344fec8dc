// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/commands.h"
#include "cli/reading.h"
#include "view/account.h"

static const char help[] =
	"usage: ksampler info [OPTIONS] [FILE]\n\n"
	"Says what a recording holds, what it lost, and how it was made.\n\n"
	"  -i, --input FILE    a recording; - is standard input (default: " DEFAULT_RECORDING ")\n"
	"  -o, --output FILE   (default: standard output)\n"
	"      --json          write one JSON object\n\n"
	"Examples:\n"
	"  ksampler info\n"
	"  ksampler info --json ksampler.data.old | jq .lost\n";

enum { OPTION_JSON = READING_OPTIONS_END };

static const struct option known_options[] = {
	FILE_OPTIONS,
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

	if (option != OPTION_JSON)
		return reading_take_option(&options->reading, option, value);
	options->json = true;
	return NULL;
}

static struct error *write_account(FILE *out, const struct reading *reading, const void *context)
{
	const struct facts *facts = &reading->profile.facts;
	const struct options *options = context;
	const char *path = options->reading.input ? options->reading.input : DEFAULT_RECORDING;

	if (!reading->profile.is_recording)
		return error_advise(
			error_create(
				"%s is folded stacks, which say nothing of how they were recorded",
				reading->name),
			"name the recording that they came from");
	if (options->json)
		account_write_json(out, facts, &reading->summary, path);
	else
		account_write_text(out, facts, &reading->summary, path);
	return NULL;
}

static struct error *run(int argc, char **argv, int *status)
{
	struct options options = { .json = false };
	bool helped;
	struct error *error =
		options_parse(&(struct option_parser){ known_options, take_option, help }, &options,
			      argc, argv, &helped);

	if (!error && !helped)
		error = reading_take_operands(&options.reading, argc, argv);
	return error || helped ? error :
				 reading_convert(&options.reading, false, write_account, &options);
}

const struct command info_command = { "info", "say what a recording holds, and what it lost", help,
				      run };
