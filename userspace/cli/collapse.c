// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "format/folded.h"

static const char help[] =
	"usage: ksampler collapse [OPTIONS] [FILE]\n\n"
	"Writes a line for each stack: the thread's name, the frames from the root on, and a "
	"count.\n"
	"A stack that misses its root has [truncated] after the thread's name.\n\n"
	"  -i, --input FILE    a recording or folded stacks; - is standard input\n"
	"                      (default: standard input if it has data, else " DEFAULT_RECORDING
	")\n"
	"  -o, --output FILE   (default: standard output)\n"
	"      --idle          include the time that CPUs were idle\n"
	"      --kernel        end the kernel's frames with _[k]\n"
	"      --lines         end frames with (FILE:LINE), after ksampler symbolize --lines\n\n"
	"Examples:\n"
	"  ksampler collapse > out.folded\n"
	"  ksampler collapse --kernel | grep '^nginx;' | ksampler flamegraph -o nginx.svg\n";

enum { OPTION_KERNEL = READING_OPTIONS_END, OPTION_LINES };

static const struct option known_options[] = {
	FILE_OPTIONS,
	IDLE_OPTION,
	{ "kernel", no_argument, NULL, OPTION_KERNEL },
	{ "lines", no_argument, NULL, OPTION_LINES },
	{ 0 },
};

struct options {
	struct reading_options reading;
	bool mark_kernel;
};

static struct error *take_option(void *context, int option, const char *value)
{
	struct options *options = context;

	if (option == OPTION_KERNEL)
		options->mark_kernel = true;
	else if (option == OPTION_LINES)
		options->reading.with_lines = true;
	else
		return reading_take_option(&options->reading, option, value);
	return NULL;
}

static bool has_lines(const struct profile *profile)
{
	for (uint32_t id = 1; id < profile->frames.count; id++)
		if (profile_frame(profile, id)->line)
			return true;
	return false;
}

static struct error *write_folded(FILE *out, const struct reading *reading, const void *context)
{
	if (reading->tree.with_lines && !has_lines(&reading->profile))
		message("%s has no source lines: ksampler symbolize --lines adds them to a "
			"recording",
			reading->name);
	folded_write(out, &reading->tree, ((const struct options *)context)->mark_kernel);
	return NULL;
}

static struct error *run(int argc, char **argv, int *status)
{
	struct options options = { .mark_kernel = false };
	bool helped;
	struct error *error =
		options_parse(&(struct option_parser){ known_options, take_option, help }, &options,
			      argc, argv, &helped);

	if (!error && !helped)
		error = reading_take_operands(&options.reading, argc, argv);
	return error || helped ? error :
				 reading_convert(&options.reading, true, write_folded, &options);
}

const struct command collapse_command = { "collapse",
					  "write folded stacks, for grep and other tools", help,
					  run };
