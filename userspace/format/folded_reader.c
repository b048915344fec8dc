// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "format/folded.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NAMED_BAD_LINES 5
#define MAX_COUNT	1e19

struct reader {
	struct stream *stream;
	struct profile *profile;
	struct sample_sink sink;
	struct notes bad_line_notes;
	uint64_t line_number;
	uint64_t good_lines;
	uint64_t bad_lines;
	uint64_t two_count_lines;
	uint64_t perf_frame_lines;
};

struct span {
	const char *text;
	size_t length;
};

static bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

static struct span trimmed(struct span span)
{
	while (span.length && is_blank(span.text[span.length - 1]))
		span.length--;
	for (; span.length && is_blank(*span.text); span.length--)
		span.text++;
	return span;
}

/* Takes the number, and the blanks before it, off the end of a line that has more than that. */
static bool take_count(struct span *line, double *count)
{
	char digits[64], *end;
	size_t start = line->length, length;

	while (start && !is_blank(line->text[start - 1]))
		start--;
	length = line->length - start;
	if (!start || length >= sizeof(digits))
		return false;
	*(char *)mempcpy(digits, line->text + start, length) = '\0';
	*count = strtod(digits, &end);
	if (*end || strspn(digits, "0123456789.eE+-") < length ||
	    !(*count >= 0 && *count <= MAX_COUNT))
		return false;
	*line = trimmed((struct span){ line->text, start });
	return true;
}

static uint32_t intern_frame(struct profile *profile, struct span name)
{
	struct object object = { .kind = OBJECT_USER };
	struct frame frame = { 0 };

	if (name.length > 4) {
		const char *suffix = name.text + name.length - 4;

		if (!memcmp(suffix, "_[k]", 4))
			object.kind = OBJECT_KERNEL;
		else if (!memcmp(suffix, "_[j]", 4))
			object.kind = OBJECT_JIT;
	}
	if (object.kind != OBJECT_USER) {
		name.length -= 4;
		frame.object = table_intern(&profile->objects, &object);
	}
	frame.name = string_table_intern_bytes(&profile->strings, name.text, name.length);
	return table_intern(&profile->frames, &frame);
}

static void add_stack(struct reader *reader, struct span frames, double count)
{
	struct sample sample = { .weight = count };
	const char *next = frames.text, *end = next + frames.length;

	while (next < end) {
		const char *semicolon = memchr(next, ';', end - next);
		struct span name = { next, (semicolon ? semicolon : end) - next };

		if (name.length)
			sample.stack = profile_push_frame(reader->profile, sample.stack,
							  intern_frame(reader->profile, name));
		next = semicolon ? semicolon + 1 : end;
	}
	reader->sink.add(reader->sink.context, &sample);
}

/* "	ffffffff8104f45a native_write_msr+0xa ([kernel.kallsyms])" */
static bool is_perf_frame(struct span line)
{
	size_t digits = 0;

	while (digits < line.length && isxdigit((unsigned char)line.text[digits]))
		digits++;
	return digits && digits < line.length && line.text[digits] == ' ' &&
	       line.text[line.length - 1] == ')';
}

static void read_line(struct reader *reader, struct span line)
{
	struct span frames;
	double count, other;

	line = trimmed(line);
	frames = line;
	/* A thread's name may begin with '#', so only a line that is no stack is a comment. */
	if (!line.length || (*line.text == '#' && !memchr(line.text, ';', line.length)))
		return;
	if (take_count(&frames, &count) && !memchr(line.text, '\0', line.length)) {
		add_stack(reader, frames, count);
		reader->good_lines++;
		reader->two_count_lines += take_count(&frames, &other);
	} else if (*line.text != '#') {
		reader->perf_frame_lines += is_perf_frame(line);
		if (++reader->bad_lines <= NAMED_BAD_LINES)
			notes_add(&reader->bad_line_notes,
				  "%s:%" PRIu64 ": left out, as it doesn't end in a count: %.*s",
				  reader->stream->name, reader->line_number,
				  (int)MIN(line.length, 60), line.text);
	}
}

/* Returns the length of the next line, which ends at LF, CR or the stream's end. */
static size_t buffer_line(struct stream *stream, size_t *buffered)
{
	size_t length = 0;

	while ((*buffered = stream_fill(stream, length + 2)) > length &&
	       length <= FOLDED_MAX_LINE_BYTES) {
		const uint8_t *bytes = stream_bytes(stream);

		while (length < *buffered && bytes[length] != '\n' && bytes[length] != '\r')
			length++;
		if (length < *buffered) {
			*buffered = stream_fill(stream, length + 2);
			break;
		}
	}
	return length;
}

static struct error *read_lines(struct reader *reader)
{
	struct stream *stream = reader->stream;

	for (;;) {
		size_t buffered, length = buffer_line(stream, &buffered);
		const char *text = (const char *)stream_bytes(stream);
		/* Files that were joined have a mark each. */
		size_t mark = length >= 3 && !memcmp(text, BYTE_ORDER_MARK, 3) ? 3 : 0;

		if (!buffered)
			return NULL;
		reader->line_number++;
		if (length > FOLDED_MAX_LINE_BYTES)
			return error_create("%s:%" PRIu64
					    ": the line is longer than the limit of %s",
					    stream->name, reader->line_number,
					    text_bytes(FOLDED_MAX_LINE_BYTES).text);
		read_line(reader, (struct span){ text + mark, length - mark });
		if (buffered >= length + 2 && !memcmp(text + length, "\r\n", 2))
			length++;
		stream_skip(stream, MIN(length + 1, buffered));
	}
}

static struct error *judge(const struct reader *reader)
{
	const char *name = reader->stream->name;

	if (reader->perf_frame_lines > reader->good_lines)
		return error_advise(
			error_create("%s looks like the output of perf script, not folded stacks",
				     name),
			"fold it with stackcollapse-perf.pl first");
	if (reader->bad_lines > reader->good_lines)
		return error_advise(error_create("%s is neither a recording nor folded stacks: %s",
						 name, reader->bad_line_notes.lines.items[0]),
				    "a line of folded stacks reads: main;parse;read 12");
	if (reader->good_lines > 1 && reader->two_count_lines == reader->good_lines)
		return error_advise(
			error_create("every line of %s has two counts, as for a differential graph",
				     name),
			"keep one count on each line");
	return NULL;
}

struct error *folded_read(struct stream *stream, struct profile *profile, struct sample_sink sink,
			  struct notes *warnings)
{
	struct reader reader = { .stream = stream, .profile = profile, .sink = sink };
	struct error *error = read_lines(&reader);

	if (!error)
		error = judge(&reader);
	if (!error) {
		array_for_each(line, &reader.bad_line_notes.lines)
			notes_add(warnings, "%s", *line);
		if (reader.bad_lines > NAMED_BAD_LINES)
			notes_add(warnings, "%s: %" PRIu64 " lines were left out in all",
				  stream->name, reader.bad_lines);
	}
	notes_deinit(&reader.bad_line_notes);
	return error;
}
