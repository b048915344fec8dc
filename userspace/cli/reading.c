// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "cli/messages.h"
#include "format/input.h"
#include "view/account.h"

static struct error *take_input(struct reading_options *options, const char *input)
{
	if (options->input)
		return error_usage("there are two inputs, %s and %s, and only one can be read",
				   options->input, input);
	options->input = input;
	return NULL;
}

struct error *reading_take_option(struct reading_options *options, int option, const char *value)
{
	if (option == 'i')
		return take_input(options, value);
	if (option == 'o')
		options->output = value;
	else
		options->with_idle = true;
	return NULL;
}

struct error *reading_take_operands(struct reading_options *options, int argc, char **argv)
{
	struct error *error = NULL;
	struct stat input, output;

	for (int i = optind; i < argc && !error; i++)
		error = take_input(options, argv[i]);
	if (!error && options->output && !stat(options->output, &output) &&
	    S_ISREG(output.st_mode) &&
	    !stat(options->input ? options->input : DEFAULT_RECORDING, &input) &&
	    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
		return error_advise(
			error_usage("the output, %s, would replace the input", options->output),
			"give -o another name; the input goes after -i");
	return error;
}

static void add_sample(void *context, const struct sample *sample)
{
	struct reading *reading = context;

	summary_add(&reading->summary, sample);
	if (reading->has_tree)
		call_tree_add(&reading->tree, sample);
}

static bool is_pipe_or_file(int descriptor)
{
	struct stat status;

	return !fstat(descriptor, &status) && (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode));
}

static struct error *read_stream(struct reading *reading, struct stream *stream)
{
	struct notes warnings = { 0 };
	struct error *error = input_read(stream, &reading->profile,
					 (struct sample_sink){ add_sample, reading }, &warnings);

	reading->name = stream->name;
	blame_settle(&reading->summary.blame);
	message_notes(&warnings, &(size_t){ 0 });
	notes_deinit(&warnings);
	return error;
}

static struct error *read_file(struct reading *reading, const char *path, bool was_named)
{
	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	struct stream stream;
	struct error *error;

	if (descriptor < 0) {
		error = error_errno("cannot read %s", path);
		if (error->number == EACCES)
			return error_advise(error, "a recording is for its owner alone: read it as "
						   "that user, or with sudo");
		return error_advise(
			error, was_named ?
				       "check the name" :
				       "make one with ksampler record, or name another with -i");
	}
	stream_init(&stream, descriptor, path);
	error = read_stream(reading, &stream);
	stream_deinit(&stream);
	return error;
}

static struct error *read_input(struct reading *reading, const char *input)
{
	struct stream standard;
	struct error *error;

	stream_init(&standard, STDIN_FILENO, "standard input");
	if (input ? !strcmp(input, "-") :
		    reading->has_tree && is_pipe_or_file(STDIN_FILENO) &&
			    stream_fill(&standard, 1)) {
		error = read_stream(reading, &standard);
	} else {
		/* After a grep that matched nothing, the whole recording must not come as a
		 * surprise. */
		if (standard.ended)
			message("standard input is empty, so reading " DEFAULT_RECORDING);
		error = read_file(reading, input ? input : DEFAULT_RECORDING, input);
	}
	stream_deinit(&standard);
	return error;
}

static struct error *check_samples(const struct reading *reading)
{
	AUTO_FREE char *why = NULL;

	if (reading->has_tree ? reading->tree.total > 0 :
				reading->summary.samples || !reading->profile.is_recording)
		return NULL;
	why = reading->profile.is_recording ?
		      account_why_empty(&reading->profile.facts, &reading->summary) :
		      string_copy("no line has a stack with a count above 0");
	if (reading->has_tree)
		return error_create("%s has no samples: %s", reading->name, why);
	message("%s has no samples: %s", reading->name, why);
	return NULL;
}

struct error *reading_convert(const struct reading_options *options, bool wants_tree,
			      reading_writer *write_output, const void *context)
{
	struct reading reading = { .has_tree = wants_tree };
	struct output_file output;
	struct error *error =
		output_file_open(&output, options->output ? options->output : "-", OUTPUT_ORDINARY);

	profile_init(&reading.profile);
	summary_init(&reading.summary, &reading.profile);
	call_tree_init(&reading.tree, &reading.profile, options->with_idle);
	reading.tree.with_lines = options->with_lines;
	if (!error)
		error = read_input(&reading, options->input);
	call_tree_finish(&reading.tree);
	if (!error)
		error = check_samples(&reading);
	if (!error)
		error = write_output(output.stream, &reading, context);
	if (!error)
		error = output_file_finish(&output);
	output_file_close(&output);
	call_tree_deinit(&reading.tree);
	summary_deinit(&reading.summary);
	profile_deinit(&reading.profile);
	return error;
}
