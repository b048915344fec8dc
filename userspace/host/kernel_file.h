/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files in /proc and /sys that have a name and a number on each line. */
#ifndef KSAMPLER_HOST_KERNEL_FILE_H
#define KSAMPLER_HOST_KERNEL_FILE_H

#include "base/common.h"

/* Returns the whole text, to be freed; or NULL. */
char *kernel_file_read(const char *path_format, ...) PRINTF_LIKE(1, 2);

/* Returns what follows the key and its blanks or colon, on the line that begins with it; or NULL.
 */
const char *kernel_file_find(const char *text, const char *key);

/* The number there, or NAN. Both accept NULL for the text. */
double kernel_file_number(const char *text, const char *key);

/* The number in a row of them that starts at text, counted from 0; or NAN. */
double kernel_file_column(const char *text, unsigned int column);

#endif
