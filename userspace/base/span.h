/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A piece of someone else's text, with no NUL at its end. */
#ifndef KSAMPLER_BASE_SPAN_H
#define KSAMPLER_BASE_SPAN_H

#include <string.h>

#include "base/common.h"

struct span {
	const char *text;
	size_t length;
};

/* For "%.*s". */
#define SPAN_ARGUMENTS(span) (int)(span).length, (span).text

static inline bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

static inline struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

static inline struct span span_between(const char *start, const char *end)
{
	return (struct span){ start, end - start };
}

static inline const char *span_end(struct span span)
{
	return span.text + span.length;
}

static inline struct span span_after(struct span span, size_t count)
{
	return (struct span){ span.text + count, span.length - count };
}

static inline struct span span_trimmed(struct span span)
{
	while (span.length && is_blank(span.text[span.length - 1]))
		span.length--;
	while (span.length && is_blank(*span.text))
		span = span_after(span, 1);
	return span;
}

static inline bool span_starts_with(struct span span, const char *prefix)
{
	return span.length >= strlen(prefix) && !memcmp(span.text, prefix, strlen(prefix));
}

static inline bool span_ends_with(struct span span, const char *suffix)
{
	size_t length = strlen(suffix);

	return span.length >= length && !memcmp(span_end(span) - length, suffix, length);
}

static inline bool span_is(struct span span, const char *text)
{
	return span.length == strlen(text) && span_starts_with(span, text);
}

/* Returns where the text first stands, or NULL. */
static inline const char *span_find(struct span span, const char *text)
{
	return span.length ? memmem(span.text, span.length, text, strlen(text)) : NULL;
}

/* Takes what comes before the separator, or else all, and the separator too. */
static inline struct span span_take(struct span *span, const char *separator)
{
	const char *found = span_find(*span, separator);
	struct span taken = found ? span_between(span->text, found) : *span;

	*span = span_after(*span, taken.length + (found ? strlen(separator) : 0));
	return taken;
}

#endif
