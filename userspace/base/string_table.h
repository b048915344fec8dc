/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Strings, each kept once under a dense id. Id 0 is "". Text lasts until the next is added. */
#ifndef KSAMPLER_BASE_STRING_TABLE_H
#define KSAMPLER_BASE_STRING_TABLE_H

#include "base/array.h"
#include "base/hash_index.h"

struct string_table {
	byte_array text;
	ARRAY(size_t) starts; /* by id */
	struct hash_index index;
};

void string_table_init(struct string_table *table);
void string_table_deinit(struct string_table *table);
void string_table_clear(struct string_table *table);

/* Returns the id of the text, which may have any bytes; or 0 if it is not there. */
uint32_t string_table_find(const struct string_table *table, const char *text, size_t length);

/* The text must not be the table's own. It ends at a NUL, if there is one within length. */
uint32_t string_table_intern_bytes(struct string_table *table, const char *text, size_t length);

static inline uint32_t string_table_intern(struct string_table *table, const char *text)
{
	return string_table_intern_bytes(table, text, strlen(text));
}

static inline const char *string_table_text(const struct string_table *table, uint32_t id)
{
	return (const char *)table->text.items + table->starts.items[id];
}

#endif
