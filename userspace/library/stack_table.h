/* SPDX-License-Identifier: MIT */
/* Counts by stack, laid out as the file has them: count, depth, addresses. It begins zeroed. */
#ifndef KSAMPLER_LIBRARY_STACK_TABLE_H
#define KSAMPLER_LIBRARY_STACK_TABLE_H

#include "library/system.h"

#define STACK_TABLE_WORDS ((size_t)1 << 17)
#define STACK_INDEX_BITS  16 /* a record has three words at least, so this cannot fill up */

struct stack_table {
	size_t count; /* of words */
	size_t stacks;
	size_t first_changed;
	uint32_t index[1 << STACK_INDEX_BITS]; /* one more than where a record begins */
	uint64_t words[STACK_TABLE_WORDS];
};

/* Returns false if there is no room. */
bool stack_table_add(struct stack_table *table, const uint64_t *addresses, size_t depth,
		     uint64_t count);
void stack_table_clear(struct stack_table *table);

#endif
