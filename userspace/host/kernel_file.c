// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/kernel_file.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"

#define SEPARATORS " \t:"

char *kernel_file_read(const char *path_format, ...)
{
	AUTO_FREE char *path = NULL;
	AUTO_FCLOSE FILE *file = NULL;
	char *text = NULL;
	size_t capacity = 0;
	va_list arguments;

	va_start(arguments, path_format);
	path = string_vformat(path_format, arguments);
	va_end(arguments);

	file = fopen(path, "re");
	if (file && getdelim(&text, &capacity, '\0', file) > 0)
		return text;
	free(text);
	return NULL;
}

const char *kernel_file_find(const char *text, const char *key)
{
	size_t length = strlen(key);

	for (; text && *text; text = strchrnul(text, '\n'), text += !!*text)
		if (!strncmp(text, key, length) && strspn(text + length, SEPARATORS))
			return text + length + strspn(text + length, SEPARATORS);
	return NULL;
}

double kernel_file_number(const char *text, const char *key)
{
	return kernel_file_column(kernel_file_find(text, key), 0);
}

double kernel_file_column(const char *text, unsigned int column)
{
	if (!text)
		return NAN;
	while (column--) {
		text += strcspn(text, " \n");
		text += strspn(text, " ");
	}
	return isdigit((unsigned char)*text) ? (double)strtoull(text, NULL, 10) : NAN;
}
