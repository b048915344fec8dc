// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/string_table.h"

static uint32_t append(struct string_table *table, const char *text, size_t length)
{
	array_push(&table->starts, table->text.count);
	bytes_append(&table->text, text, length);
	array_push(&table->text, '\0');
	return table->starts.count - 1;
}

void string_table_init(struct string_table *table)
{
	memset(table, 0, sizeof(*table));
	hash_index_init(&table->index);
	append(table, "", 0);
}

void string_table_deinit(struct string_table *table)
{
	array_deinit(&table->text);
	array_deinit(&table->starts);
	hash_index_deinit(&table->index);
}

void string_table_clear(struct string_table *table)
{
	table->text.count = 1;
	table->starts.count = 1;
	hash_index_clear(&table->index);
}

static uint32_t find(const struct string_table *table, const char *text, size_t length,
		     uint32_t hash)
{
	uint32_t position = hash, id;

	while ((id = hash_index_next(&table->index, hash, &position))) {
		size_t end = id + 1 < table->starts.count ? table->starts.items[id + 1] :
							    table->text.count;

		if (end - table->starts.items[id] == length + 1 &&
		    !memcmp(string_table_text(table, id), text, length))
			break;
	}
	return id;
}

uint32_t string_table_find(const struct string_table *table, const char *text, size_t length)
{
	return find(table, text, length, hash_bytes(text, length));
}

uint32_t string_table_intern_bytes(struct string_table *table, const char *text, size_t length)
{
	uint32_t hash, id;

	length = strnlen(text, length);
	if (!length)
		return 0;
	hash = hash_bytes(text, length);
	id = find(table, text, length, hash);
	if (!id) {
		id = append(table, text, length);
		hash_index_add(&table->index, hash, id);
	}
	return id;
}
