// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/inputs.h"

#include <inttypes.h>

void inputs_deinit(input_list *inputs)
{
	array_for_each(input, inputs)
		facts_deinit(&input->facts);
	array_deinit(inputs);
}

uint64_t input_time_offset(const struct input *input, const struct facts *merged)
{
	uint64_t start = input->facts.numbers[FACT_START_TIME];

	return start ? start - merged->numbers[FACT_START_TIME] : 0;
}

static struct error *check_alike(const struct input *one, const struct input *other)
{
	if (facts_measure_alike(&one->facts, &other->facts))
		return NULL;
	return error_advise(error_create("%s measures %s and %s measures %s, which don't add up",
					 one->name, facts_measure(&one->facts), other->name,
					 facts_measure(&other->facts)),
			    "read them one at a time");
}

static void merge_texts(struct facts *merged, const struct facts *facts)
{
	for (size_t fact = 0; fact < TEXT_FACT_COUNT; fact++) {
		const char *text = facts_text(facts, fact), *known = facts_text(merged, fact);
		bool may_differ = fact != FACT_EVENT && fact != FACT_UNIT;

		if (!*known)
			facts_set_text(merged, fact, text);
		else if (*text && may_differ && strcmp(text, known) != 0)
			facts_set_text(merged, fact, INPUTS_DIFFER);
	}
	array_for_each(note, &facts->notes.lines)
		notes_add(&merged->notes, "%s", *note);
}

static uint64_t merge_number(enum number_fact fact, uint64_t known, uint64_t number)
{
	switch (fact) {
	case FACT_FREQUENCY:
	case FACT_PERIOD:
		return known ? known : number;
	case FACT_START_TIME:
		return known && number ? MIN(known, number) : known + number;
	case FACT_DURATION:
	case FACT_RECORDER_MEMORY:
	case FACT_SHOW_IDLE:
		return MAX(known, number);
	case FACT_FINISHED:
		return known && number;
	default:
		return known + number;
	}
}

/* What a weight in the input comes to in the whole. */
static double scale_of(const struct facts *facts, const struct facts *merged)
{
	const uint64_t *own = facts->numbers, *whole = merged->numbers;

	if (facts_unit(facts) != UNIT_SAMPLES)
		return 1;
	if (own[FACT_FREQUENCY])
		return (double)whole[FACT_FREQUENCY] / (double)own[FACT_FREQUENCY];
	return own[FACT_PERIOD] ? (double)own[FACT_PERIOD] / (double)whole[FACT_PERIOD] : 1;
}

static void align(const input_list *inputs, struct tallies *tallies, struct facts *merged)
{
	AUTO_FREE double *scales = memory_zeroed(inputs->count, sizeof(double));
	uint64_t *numbers = merged->numbers;

	array_for_each(input, inputs) {
		double scale = scale_of(&input->facts, merged);

		scales[input - inputs->items] = scale;
		numbers[FACT_DURATION] =
			MAX(numbers[FACT_DURATION],
			    input_time_offset(input, merged) + input->facts.numbers[FACT_DURATION]);
		if (scale != 1)
			merged->traits |= TRAIT_RESCALED;
	}
	tallies_for_each(tally, tallies)
		tally->weight *= scales[tally->input];
	array_for_each(moment, &tallies->moments) {
		uint16_t input = tallies_row(tallies, moment->tally)->input;

		moment->weight *= scales[input];
		moment->time += input_time_offset(&inputs->items[input], merged);
	}
}

struct error *inputs_merge(const input_list *inputs, struct tallies *tallies, struct facts *merged)
{
	const struct input *model = inputs->items;

	merged->numbers[FACT_FINISHED] = true;
	merged->traits = model->facts.traits;
	array_for_each(input, inputs) {
		struct error *error = check_alike(model, input);

		if (error)
			return error;
		if (!*facts_text(&model->facts, FACT_EVENT))
			model = input;
		merge_texts(merged, &input->facts);
		for (size_t fact = 0; fact < NUMBER_FACT_COUNT; fact++)
			merged->numbers[fact] = merge_number(fact, merged->numbers[fact],
							     input->facts.numbers[fact]);
		merged->traits &= input->facts.traits;
	}
	if (inputs->count > 1)
		align(inputs, tallies, merged);
	return NULL;
}
