/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A hash table of fixed-size rows, each with a dense id in order of arrival. A row begins with
 * its key, which is compared as bytes and so must have no padding. Id 0 means none, and reads as
 * a row of zeroes. Pointers to rows last until the next row is added.
 */
#ifndef KSAMPLER_BASE_TABLE_H
#define KSAMPLER_BASE_TABLE_H

#include "base/hash_index.h"

struct table {
	char *rows;
	size_t capacity;
	uint32_t count; /* one more than the last id */
	uint32_t row_size;
	uint32_t key_size;
	struct hash_index index;
};

void table_init(struct table *table, size_t row_size, size_t key_size);
void table_deinit(struct table *table);
void table_clear(struct table *table);

static inline void *table_row(const struct table *table, uint32_t id)
{
	return table->rows + (size_t)id * table->row_size;
}

/* Returns the row's id, or 0. */
uint32_t table_find(const struct table *table, const void *key);

/* Returns the row's id, after adding it if need be, with zeroes after the key. */
uint32_t table_intern(struct table *table, const void *key);

/* Adds a row that no lookup will find. The caller keeps its id, and never interns its key. */
uint32_t table_append(struct table *table, const void *key);

/*
 * table_intern for up to TABLE_BATCH keys, each in a row's room. In a table too large for the CPU's
 * caches it is several times as fast, since the fetches overlap.
 */
#define TABLE_BATCH 64
void table_intern_batch(struct table *table, const void *keys, size_t count, uint32_t *ids);

/* Frees memory. From here on the rows can only be had by their ids. */
void table_drop_index(struct table *table);

/* Removes the rows that keep() refuses, and renumbers the rest. */
void table_retain(struct table *table, bool (*keep)(void *row, void *context), void *context);

#endif
