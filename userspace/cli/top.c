// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/top_options.h"
#include "record/window.h"
#include "view/account.h"
#include "view/screen.h"

/* The screen is first filled this soon, whatever the delay. */
#define FIRST_DELAY (500 * MILLISECOND)

struct top {
	struct top_options *options;
	const struct recorder *recorder;
	struct window window;
	struct screen *screen;
	const struct tallies *sum;
	uint64_t since;
	uint64_t next_update, next_slice, slice_time;
	uint64_t updates;
	size_t notes_shown;
	bool is_over;
};

static const struct tallies *sum_up(void *context)
{
	struct top *top = context;

	return top->sum = window_sum(&top->window, &top->since);
}

static char *describe(void *context)
{
	const struct top *top = context;
	const struct facts *facts = &top->recorder->profile.facts;
	AUTO_FREE char *event = account_describe_event(facts);
	double seconds =
		clock_seconds(clock_now() - MAX(top->since, top->recorder->pipeline.start_time));
	double weight = 0, truncated = 0, samples = 0;
	AUTO_FREE char *load = NULL;

	tallies_for_each(tally, top->sum) {
		weight += tally->weight;
		truncated += tally->cut ? tally->weight : 0;
		samples += (double)tally->count;
	}
	if (facts_unit(facts) == UNIT_SAMPLES)
		load = string_format("%.2f CPUs busy",
				     weight / (double)facts->numbers[FACT_FREQUENCY] / seconds);
	else
		load = string_format("%s %s", text_count(weight).text, facts_unit_name(facts));
	return string_format("%s: %s, %s samples in %.1f s of %s (%s), %s lost, %.1f%% truncated",
			     facts_text(facts, FACT_TARGET), load, text_count(samples).text,
			     seconds, event, facts_text(facts, FACT_BACKEND),
			     text_count((double)facts->numbers[FACT_LOST]).text,
			     weight > 0 ? 100 * truncated / weight : 0);
}

static void print(struct top *top)
{
	const struct table_options *table = &top->options->table;
	AUTO_FREE char *account = NULL;
	struct report report;

	report_init(&report, sum_up(top), &table->sorting, table->with_children);
	account = describe(top);
	fputs(top->updates ? "\n" : "", stdout);
	report_write_text(stdout, &report, &table->layout, account);
	report_deinit(&report);
	top->is_over |= fflush(stdout) != 0;
}

static void open_screen(struct top *top)
{
	struct table_options *table = &top->options->table;
	struct error *error =
		screen_create((struct screen_source){ sum_up, describe, top, true },
			      &table->sorting, table->with_children, &table->layout, &top->screen);

	if (error)
		message("%s, so here is text", error->message);
	else
		source_wake_on(top->recorder->source, screen_keyboard(top->screen));
	error_destroy(error);
}

static void close_screen(struct top *top)
{
	if (top->screen)
		screen_destroy(top->screen);
	top->screen = NULL;
}

/* A slice is a whole number of delays, so that an update always sees one that is just full. */
static void begin(void *context, const struct recorder *recorder)
{
	struct top *top = context;
	const struct top_options *options = top->options;
	double delays = fmax(round(options->window / options->delay), 1);
	double each = ceil(delays / WINDOW_MAX_SLICES);

	if (!top->screen)
		message_notes(&recorder->profile.facts.notes, &top->notes_shown);
	if (top->recorder)
		return;
	top->recorder = recorder;
	top->slice_time = (uint64_t)each * (uint64_t)(options->delay * SECOND);
	window_init(&top->window, &recorder->profile, (size_t)ceil(delays / each));
}

static void update(struct top *top, uint64_t now)
{
	uint64_t start = top->recorder->pipeline.start_time;
	uint64_t delay = (uint64_t)(top->options->delay * SECOND);

	if (top->screen)
		screen_update(top->screen);
	else
		print(top);
	top->next_update = now + delay - (now - start) % delay;
	top->updates += now - start >= delay;
	top->is_over |= top->options->iterations && top->updates == top->options->iterations;
	if (now >= top->next_slice) {
		window_advance(&top->window);
		top->next_slice = now + top->slice_time - (now - start) % top->slice_time;
	}
}

static bool step(void *context)
{
	struct top *top = context;
	uint64_t now = clock_now(), start = top->recorder->pipeline.start_time;

	if (!top->next_update) {
		if (!top->options->table.is_stdio)
			open_screen(top);
		top->next_slice = start + top->slice_time;
		top->next_update = start + (uint64_t)(top->options->delay * SECOND);
		if (top->screen)
			top->next_update = MIN(top->next_update, start + FIRST_DELAY);
	}
	if (now >= top->next_update)
		update(top, now);
	if (top->screen && !screen_take_keys(top->screen, false))
		top->is_over = true;
	return !top->is_over;
}

/* When the target has gone, its last moments would be lost with the screen. */
static void finish(void *context, const struct recorder *recorder)
{
	struct top *top = context;
	bool prints = !top->is_over && (!top->updates || !top->options->record.run.all);

	if (top->screen)
		top->options->table.layout.max_rows = TOP_DEFAULT_ENTRIES;
	close_screen(top);
	message_notes(&recorder->profile.facts.notes, &top->notes_shown);
	if (prints)
		print(top);
}

static void say(void *context, const char *text)
{
	message("%s", text);
}

static struct error *run(int argc, char **argv, int *status)
{
	struct top_options options = { .iterations = 0 };
	struct top top = { &options };
	bool helped;
	struct error *error = top_options_parse(&options, argc, argv, &helped);

	options.record.run.path = NULL;
	options.record.run.tap = (struct sample_sink){ window_add, &top.window };
	if (!error && !helped)
		error = run_recording(&options.record.run,
				      (struct run_observer){ begin, finish, say, &top, step },
				      status);
	close_screen(&top);
	window_deinit(&top.window);
	top_options_deinit(&options);
	return error;
}

const struct command top_command = { "top", "show what is running now, live", top_help, run };
