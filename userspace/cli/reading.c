// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/messages.h"
#include "import/input.h"
#include "view/account.h"

#define MAX_TITLE_BYTES 60

struct loader {
	struct reading *reading;
	const struct reading_options *options;
	const struct reading_needs *needs;
	bool has_filter;
	id_array verdicts;
	uint64_t seen;
	ARRAY(uint64_t) periods; /* by input, as the intake has them */
	bool is_all_text;
	size_t warnings_shown;
};

static void tally(struct loader *loader, const struct sample *sample, bool is_before)
{
	struct reading *reading = loader->reading;

	loader->seen += sample->weight > 0;
	if (!loader->has_filter ||
	    filter_wants(&loader->options->filter, &reading->profile, sample, &loader->verdicts))
		tallies_add(&reading->tallies, sample, is_before);
	reading->has_before |= is_before;
}

static void add_sample(void *context, const struct sample *sample)
{
	struct loader *loader = context;

	tally(loader, sample,
	      loader->needs->compares && loader->options->more_inputs.count &&
		      !loader->reading->tallies.input);
}

static void add_before(void *context, const struct sample *sample)
{
	tally(context, sample, true);
}

static struct error *read_stream(struct loader *loader, struct stream *stream)
{
	const struct reading_options *options = loader->options;
	struct reading *reading = loader->reading;
	bool takes_two = loader->needs->takes_two_counts && !options->more_inputs.count;
	struct intake intake = { stream,
				 &reading->profile,
				 { add_sample, loader },
				 { takes_two ? add_before : NULL, loader },
				 &reading->warnings,
				 options->event,
				 options->symfs,
				 options->kallsyms,
				 loader->needs->folding };
	struct error *error;

	reading->tallies.input = reading->inputs.count;
	error = input_read(&intake);
	message_notes(&reading->warnings, &loader->warnings_shown);
	if (!error)
		error = filter_check(&options->filter, &reading->profile.facts, stream->name);
	array_push(&reading->inputs, (struct input){ stream->name, reading->profile.facts });
	array_push(&loader->periods, intake.period);
	reading->profile.facts = (struct facts){ .traits = 0 };
	loader->is_all_text &= intake.is_text;
	return error;
}

static struct error *explain_open(const char *path, bool was_named)
{
	struct error *error = error_errno("cannot read %s", path);

	if (error->number == EACCES)
		return error_advise(
			error,
			"a recording is for its owner alone: read it as that user, or with sudo");
	if (was_named)
		return error_advise(error, "check the name");
	return error_advise(error, "make one with ksampler record, or name another with -i%s",
			    access("perf.data", F_OK) ? "" :
							", such as the perf.data that is here");
}

static struct error *read_file(struct loader *loader, const char *path, bool was_named)
{
	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	struct stream stream;
	struct error *error;

	if (descriptor < 0)
		return explain_open(path, was_named);
	stream_init(&stream, descriptor, path);
	error = read_stream(loader, &stream);
	stream_deinit(&stream);
	return error;
}

static bool is_pipe_or_file(int descriptor)
{
	struct stat status;

	return !fstat(descriptor, &status) && (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode));
}

static struct error *read_input(struct loader *loader, const char *input)
{
	struct stream standard;
	struct error *error;

	stream_init(&standard, STDIN_FILENO, "standard input");
	if (input ? !strcmp(input, "-") :
		    loader->needs->prefers_pipe && is_pipe_or_file(STDIN_FILENO) &&
			    (stream_fill(&standard, 1) || standard.failure)) {
		error = read_stream(loader, &standard);
	} else {
		/* After a grep that matched nothing, all of a recording would be a surprise. */
		if (standard.ended)
			message("standard input is empty, so reading " DEFAULT_RECORDING);
		error = read_file(loader, input ? input : DEFAULT_RECORDING, input);
	}
	stream_deinit(&standard);
	return error;
}

/* Text that is only being folded keeps its sums of periods, as stackcollapse-perf.pl does. */
static void count_periods(struct loader *loader)
{
	struct reading *reading = loader->reading;
	struct tallies *tallies = &reading->tallies;
	const uint64_t *periods = loader->periods.items;

	if (loader->needs->folding && loader->is_all_text) {
		array_for_each(input, &reading->inputs)
			facts_set_text(&input->facts, FACT_UNIT, unit_names[UNIT_EVENTS]);
		return;
	}
	tallies_for_each(tally, tallies)
		tally->weight /= (double)MAX(periods[tally->input], 1);
	array_for_each(moment, &tallies->moments)
		moment->weight /=
			(double)MAX(periods[tallies_row(tallies, moment->tally)->input], 1);
}

/* A summary takes one sample at a time, and all that a picture wants of it is sums. */
static void summarize(struct reading *reading, bool is_thorough)
{
	struct summary *summary = &reading->summary;

	tallies_for_each(tally, &reading->tallies) {
		struct sample sample = { 0, tally->weight, tally->thread, tally->stack,
					 0, tally->flags,  tally->cut,	  tally->wait };
		uint64_t more = tally->count - 1;

		if (tally->is_before)
			continue;
		if (!is_thorough)
			sample.stack = 0;
		summary_add(summary, &sample);
		sample.weight = 0;
		for (; is_thorough && more; more--)
			summary_add(summary, &sample);
		if (tally->flags & SAMPLE_IDLE) {
			summary->idle_samples += more;
		} else {
			summary->samples += more;
			summary->truncated += tally->cut ? more : 0;
			summary->guessed += tally->flags & SAMPLE_GUESSED ? more : 0;
		}
	}
	if (!(reading->profile.facts.traits & TRAIT_SAMPLES))
		summary->samples = (uint64_t)MIN(summary->weight + 0.5, 0x1p63);
	blame_settle(&summary->blame);
}

static bool is_busy(const struct tally *tally, void *context)
{
	return !(tally->flags & SAMPLE_IDLE);
}

static struct error *check_samples(const struct loader *loader)
{
	const struct reading *reading = loader->reading;
	const struct facts *facts = &reading->profile.facts;
	AUTO_FREE char *why = NULL;

	tallies_for_each(tally, &reading->tallies)
		if (tally->weight > 0 && !tally->is_before)
			return NULL;
	if (loader->has_filter && loader->seen && !reading->summary.idle_samples)
		why = string_copy(
			"none passes the filters; ksampler report -s comm,pid shows what it has");
	else if (facts->traits & TRAIT_RECORDER)
		why = account_why_empty(facts, &reading->summary);
	else
		why = string_copy("there is no stack with a count above 0");
	if (!loader->needs->wants_account)
		return error_create("%s has no samples: %s", reading->name, why);
	message("%s has no samples: %s", reading->name, why);
	return NULL;
}

static struct error *join_inputs(struct loader *loader)
{
	struct reading *reading = loader->reading;
	input_list inputs = reading->inputs;
	struct error *error;

	if (loader->needs->compares) {
		inputs.items += inputs.count - 1;
		inputs.count = 1;
	}
	reading->name = inputs.count > 1 ? "the sum of the inputs" : inputs.items->name;
	count_periods(loader);
	error = inputs_merge(&inputs, &reading->tallies, &reading->profile.facts);
	if (reading->profile.facts.traits & TRAIT_RESCALED)
		message("the inputs were sampled at different rates, so counts are at that of the "
			"first");
	return error;
}

static struct error *load(struct loader *loader)
{
	const struct reading_options *options = loader->options;
	struct reading *reading = loader->reading;
	struct error *error = NULL;

	for (size_t i = 0; i < reading_input_count(options) && !error; i++)
		error = read_input(loader, reading_input(options, i));
	if (!error)
		error = join_inputs(loader);
	if (error)
		return error;
	profile_name_processes(&reading->profile);
	filter_tallies(&options->filter, &reading->tallies);
	summarize(reading, loader->needs->wants_account);
	if (!options->with_idle && !reading->profile.facts.numbers[FACT_SHOW_IDLE])
		tallies_retain(&reading->tallies, is_busy, NULL);
	table_drop_index(&reading->tallies.rows);
	table_drop_index(&reading->profile.stacks);
	return check_samples(loader);
}

struct error *reading_convert(const struct reading_options *options,
			      const struct reading_needs *needs, reading_writer *write_output,
			      const void *context)
{
	struct reading reading = { .name = NULL };
	struct loader loader = { &reading, options, needs, !filter_is_empty(&options->filter),
				 .is_all_text = true };
	struct output_file output;
	struct error *error =
		output_file_open(&output, options->output ? options->output : "-", OUTPUT_ORDINARY);

	profile_init(&reading.profile);
	summary_init(&reading.summary, &reading.profile);
	tallies_init(&reading.tallies, &reading.profile, needs->grain);
	if (!error)
		error = load(&loader);
	if (!error)
		error = write_output(output.stream, &reading, context);
	if (!error)
		error = output_file_finish(&output);
	output_file_close(&output);
	array_deinit(&loader.verdicts);
	array_deinit(&loader.periods);
	inputs_deinit(&reading.inputs);
	notes_deinit(&reading.warnings);
	tallies_deinit(&reading.tallies);
	summary_deinit(&reading.summary);
	profile_deinit(&reading.profile);
	return error;
}

char *reading_title(const struct reading *reading, const char *fallback)
{
	const char *target = facts_text(&reading->profile.facts, FACT_TARGET);
	size_t length = strnlen(target, MAX_TITLE_BYTES);

	/* Not within a character. */
	while (length && (target[length] & 0xc0) == 0x80)
		length--;
	if (!*target || !strcmp(target, INPUTS_DIFFER))
		return string_copy(fallback);
	return string_format("%.*s%s", (int)length, target, target[length] ? "..." : "");
}

bool reading_has_extension(const char *path, const char *extension)
{
	const char *dot = path ? strrchr(path, '.') : NULL;

	return dot && !strcasecmp(dot, extension);
}
