// SPDX-License-Identifier: GPL-2.0-or-later
#include "format/perf_line.h"

#include <ctype.h>

#include "base/clock.h"

/* A thread's name has 15 bytes, so the fields that follow it come within this many words. */
#define MAX_WORDS 16
/* perf prints a period in ten columns after a space, and a thread's id in at most seven. */
#define PERIOD_COLUMNS 11

struct words {
	struct span items[MAX_WORDS];
	size_t count;
};

static bool take_decimal(struct span *text, uint64_t *value)
{
	size_t digits = 0;

	for (*value = 0; digits < MIN(text->length, 19) && isdigit((uint8_t)text->text[digits]);)
		*value = *value * 10 + (text->text[digits++] - '0');
	*text = span_after(*text, digits);
	return digits;
}

static bool take_hex(struct span *text, uint64_t *value)
{
	size_t digits = 0;

	for (*value = 0; digits < MIN(text->length, 16) && isxdigit((uint8_t)text->text[digits]);) {
		char digit = text->text[digits++];

		*value = *value << 4 | (digit <= '9' ? digit - '0' : (digit | ' ') - 'a' + 10);
	}
	*text = span_after(*text, digits);
	return digits;
}

static bool take_character(struct span *text, char character)
{
	bool is_there = text->length && *text->text == character;

	*text = span_after(*text, is_there);
	return is_there;
}

/* The kernel gives -1 for a task that has exited. */
static bool take_id(struct span *word, uint32_t *id)
{
	bool is_negative = take_character(word, '-');
	uint64_t value;

	if (!take_decimal(word, &value) || value > UINT32_MAX)
		return false;
	*id = is_negative ? 0 : value;
	return true;
}

static bool read_ids(struct span word, struct perf_header *header)
{
	uint32_t first, second = 0;
	bool has_both;

	if (!take_id(&word, &first))
		return false;
	has_both = take_character(&word, '/');
	if ((has_both && !take_id(&word, &second)) || word.length)
		return false;
	header->has_tid = true;
	header->has_pid = has_both;
	header->pid = has_both ? first : 0;
	header->tid = has_both ? second : first;
	return true;
}

static bool read_cpu(struct span word, struct perf_header *header)
{
	uint32_t cpu;

	if (!take_character(&word, '[') || !take_id(&word, &cpu) || !span_is(word, "]"))
		return false;
	header->has_cpu = word.text[-1] != '1' || cpu;
	header->cpu = cpu;
	return true;
}

static bool read_time(struct span word, uint64_t *time)
{
	uint64_t seconds, fraction;
	size_t digits;

	if (!take_decimal(&word, &seconds) || !take_character(&word, '.'))
		return false;
	digits = word.length - 1;
	if (!take_decimal(&word, &fraction) || !span_is(word, ":") || digits > 9)
		return false;
	for (; digits < 9; digits++)
		fraction *= 10;
	*time = seconds * SECOND + fraction;
	return true;
}

static bool read_period(struct span word, uint64_t *period)
{
	uint64_t value;

	if (!take_decimal(&word, &value) || word.length)
		return false;
	*period = value;
	return true;
}

static void split_words(struct span line, struct words *words)
{
	const char *next = line.text, *end = span_end(line);

	for (words->count = 0; next < end && words->count < MAX_WORDS;) {
		const char *start = next;

		while (next < end && !is_blank(*next))
			next++;
		words->items[words->count++] = span_between(start, next);
		while (next < end && is_blank(*next))
			next++;
	}
}

/* Reads backwards, from the word before end: the CPU, the ids, and all the rest as the name. */
static bool read_thread(const struct words *words, size_t end, struct perf_header *header)
{
	size_t left = end;

	header->has_cpu = header->has_tid = header->has_pid = false;
	left -= left && read_cpu(words->items[left - 1], header);
	left -= left && read_ids(words->items[left - 1], header);
	header->name = span_between(words->items->text,
				    left ? span_end(words->items[left - 1]) : words->items->text);
	return left < end;
}

static void read_event(const struct words *words, size_t next, struct span line,
		       struct perf_header *header)
{
	const char *rest = span_end(words->items[next - 1]);

	if (next < words->count && read_period(words->items[next], &header->period))
		rest = span_end(words->items[next++]);
	if (next < words->count && span_ends_with(words->items[next], ":")) {
		header->event = words->items[next];
		header->event.length--;
		rest = span_end(words->items[next]);
	}
	header->rest = span_trimmed(span_between(rest, span_end(line)));
}

/* With no time between them, only the columns tell "worker 1" with an id from one with a period. */
static bool read_untimed(const struct words *words, size_t end, struct span line,
			 struct perf_header *header)
{
	bool has_period = end > 2 &&
			  span_end(words->items[end - 1]) - span_end(words->items[end - 2]) >=
				  PERIOD_COLUMNS &&
			  read_period(words->items[end - 1], &(uint64_t){ 0 });

	if (!read_thread(words, end - has_period, header) || !header->name.length)
		return false;
	read_event(words, end - has_period, line, header);
	return true;
}

bool perf_line_header(struct span line, bool is_lenient, struct perf_header *header)
{
	struct words words;

	line = span_trimmed(line);
	split_words(line, &words);
	*header = (struct perf_header){ .event = { line.text, 0 } };
	for (size_t i = 0; i < words.count; i++) {
		if (read_time(words.items[i], &header->time)) {
			header->has_time = true;
			read_thread(&words, i, header);
			read_event(&words, i + 1, line, header);
			return true;
		}
	}
	for (size_t i = 2; i < words.count; i++)
		if (span_ends_with(words.items[i], ":") &&
		    (i + 1 == words.count ||
		     memchr(words.items[i].text, ':', words.items[i].length - 1) ||
		     span_ends_with(line, ")")) &&
		    read_untimed(&words, i, line, header))
			return true;
	return is_lenient && words.count < MAX_WORDS &&
	       read_untimed(&words, words.count, line, header);
}

/* The one that the last bracket closes, as in "(/usr/bin/app (deleted))"; or NULL. */
static const char *opening_bracket(struct span text)
{
	size_t depth = 0;

	for (size_t i = span_ends_with(text, ")") ? text.length : 0; i-- > 0;) {
		depth += text.text[i] == ')';
		if (text.text[i] == '(' && !--depth)
			return !i || text.text[i - 1] == ' ' ? text.text + i : NULL;
	}
	return NULL;
}

void perf_frame_split(struct perf_frame *frame, struct span text, const char *bracket)
{
	struct span symbol = bracket ? span_trimmed(span_between(text.text, bracket)) : text;
	const char *plus = memrchr(symbol.text, '+', symbol.length);
	struct span distance = span_between(plus ? plus : span_end(symbol), span_end(symbol));

	frame->object = bracket ? span_between(bracket + 1, span_end(text) - 1) : span_of("");
	frame->symbol = symbol;
	if (span_starts_with(distance, "+0x")) {
		distance = span_after(distance, strlen("+0x"));
		if (take_hex(&distance, &frame->distance) && !distance.length) {
			frame->symbol = span_between(symbol.text, plus);
			return;
		}
	}
	frame->distance = 0;
}

bool perf_line_frame(struct span line, struct perf_frame *frame)
{
	struct span text = span_trimmed(line);
	const char *bracket;

	if (!take_hex(&text, &frame->address) || (text.length && !is_blank(*text.text)))
		return false;
	text = span_trimmed(text);
	bracket = opening_bracket(text);
	perf_frame_split(frame, text, bracket);
	/* Prose can begin with a number, or with a word such as "a". */
	return bracket || is_blank(*line.text);
}
