// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"

#define FORMAT_INTO(text, format)                           \
	do {                                                \
		va_list arguments;                          \
		va_start(arguments, format);                \
		(text) = string_vformat(format, arguments); \
		va_end(arguments);                          \
	} while (0)

struct error *error_create(const char *format, ...)
{
	struct error *error = memory_zeroed(1, sizeof(*error));

	FORMAT_INTO(error->message, format);
	return error;
}

struct error *error_usage(const char *format, ...)
{
	struct error *error = memory_zeroed(1, sizeof(*error));

	FORMAT_INTO(error->message, format);
	error->is_usage = true;
	return error;
}

struct error *error_errno(const char *format, ...)
{
	int number = errno;
	AUTO_FREE char *what = NULL;
	struct error *error;

	FORMAT_INTO(what, format);
	error = error_create("%s: %s", what, strerror(number));
	error->number = number;
	return error;
}

struct error *error_advise(struct error *error, const char *format, ...)
{
	free(error->remedy);
	FORMAT_INTO(error->remedy, format);
	return error;
}

struct error *error_context(struct error *error, const char *format, ...)
{
	AUTO_FREE char *cause = error->message;
	AUTO_FREE char *context = NULL;
	va_list arguments;

	va_start(arguments, format);
	context = string_vformat(format, arguments);
	va_end(arguments);
	error->message = string_format("%s: %s", context, cause);
	return error;
}

void error_destroy(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error->remedy);
	free(error);
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_destroy(second);
	return first;
}
