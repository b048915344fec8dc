// SPDX-License-Identifier: MIT
#include "library/stack_table.h"

#include <string.h>

static size_t slot_of(const uint64_t *addresses, size_t depth)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < depth; i++)
		hash = ((hash >> 32 | hash << 32) ^ addresses[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return hash >> (64 - STACK_INDEX_BITS);
}

bool stack_table_add(struct stack_table *table, const uint64_t *addresses, size_t depth,
		     uint64_t count)
{
	size_t slot = slot_of(addresses, depth), bytes = depth * sizeof(*addresses);
	uint64_t *record;

	for (; table->index[slot]; slot = (slot + 1) % COUNT_OF(table->index)) {
		size_t at = table->index[slot] - 1;

		record = table->words + at;
		if (record[1] == depth && !memcmp(record + 2, addresses, bytes)) {
			record[0] += count;
			table->first_changed = MIN(table->first_changed, at);
			return true;
		}
	}
	if (2 + depth > STACK_TABLE_WORDS - table->count)
		return false;
	record = table->words + table->count;
	record[0] = count;
	record[1] = depth;
	memcpy(record + 2, addresses, bytes);
	table->index[slot] = table->count + 1;
	table->count += 2 + depth;
	table->stacks++;
	return true;
}

void stack_table_clear(struct stack_table *table)
{
	memset(table, 0, offsetof(struct stack_table, words));
}
