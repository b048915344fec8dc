// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/commands.h"
#include "cli/drawing.h"
#include "cli/messages.h"

#define DEFAULT_PICTURE "flamegraph.svg"
#define MIN_WIDTH	100
#define MAX_WIDTH	100000

static const char help[] =
	"usage: ksampler flamegraph [OPTIONS] [FILE]\n\n"
	"Draws a flame graph as one SVG that needs no network. In a browser, click a frame to "
	"zoom,\n"
	"press Ctrl-F to search by regular expression, and press Esc to go back.\n\n"
	"  -i, --input FILE     a recording or folded stacks; - is standard input\n"
	"                       (default: standard input if it has data, else " DEFAULT_RECORDING
	")\n"
	"  -o, --output FILE    (default: standard output, or " DEFAULT_PICTURE " on a terminal)\n"
	"      --idle           include the time that CPUs were idle\n"
	"      --title TEXT     (default: what was recorded)\n"
	"      --subtitle TEXT  (default: the host, time, samples and losses)\n"
	"      --width PIXELS   (default: the browser's window, or 1200 elsewhere)\n\n"
	"Examples:\n"
	"  ksampler flamegraph -o out.svg\n"
	"  ksampler flamegraph --title 'Before the fix' out.folded > before.svg\n";

enum { OPTION_TITLE = READING_OPTIONS_END, OPTION_SUBTITLE, OPTION_WIDTH };

static const struct option known_options[] = {
	FILE_OPTIONS,
	IDLE_OPTION,
	{ "title", required_argument, NULL, OPTION_TITLE },
	{ "subtitle", required_argument, NULL, OPTION_SUBTITLE },
	{ "width", required_argument, NULL, OPTION_WIDTH },
	{ 0 },
};

struct options {
	struct reading_options reading;
	struct flamegraph_options picture;
};

static struct error *take_option(void *context, int option, const char *value)
{
	struct options *options = context;
	struct error *error = NULL;
	uint64_t width = 0;

	switch (option) {
	case OPTION_TITLE:
		options->picture.title = value;
		return NULL;
	case OPTION_SUBTITLE:
		options->picture.subtitle = value;
		return NULL;
	case OPTION_WIDTH:
		error = options_number("the width", value, MIN_WIDTH, MAX_WIDTH, &width);
		options->picture.width = width;
		return error;
	default:
		return reading_take_option(&options->reading, option, value);
	}
}

static struct error *run(int argc, char **argv, int *status)
{
	struct options options = { .picture.width = 0 };
	bool helped, on_terminal = isatty(STDOUT_FILENO);
	struct error *error =
		options_parse(&(struct option_parser){ known_options, take_option, help }, &options,
			      argc, argv, &helped);

	if (!error && !helped)
		error = reading_take_operands(&options.reading, argc, argv);
	if (error || helped)
		return error;
	if (!options.reading.output && on_terminal)
		options.reading.output = DEFAULT_PICTURE;
	error = drawing_make(&options.reading, &options.picture);
	if (!error && on_terminal && strcmp(options.reading.output, "-") != 0)
		message("wrote %s; open it in a browser", options.reading.output);
	return error;
}

const struct command flamegraph_command = { "flamegraph",
					    "draw a recording or folded stacks as an SVG", help,
					    run };
