// SPDX-License-Identifier: GPL-2.0-or-later
#include "service/log.h"

#include "base/memory.h"
#include "base/text.h"

void log_line(const char *format, ...)
{
	AUTO_FREE char *text = NULL, *clean = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = string_vformat(format, arguments);
	va_end(arguments);
	clean = text_clean(text);
	fprintf(stderr, "ksampler: %s\n", clean);
}

bool log_error(struct error *error)
{
	if (!error)
		return false;
	log_line("%s%s%s", error->message, error->remedy ? "; " : "",
		 error->remedy ? error->remedy : "");
	error_destroy(error);
	return true;
}
