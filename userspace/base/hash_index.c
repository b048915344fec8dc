// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/hash_index.h"

#include <sys/auxv.h>

#include "base/memory.h"

#define FIRST_SLOTS 16

uint64_t hash_seed;

__attribute__((constructor)) static void choose_seed(void)
{
	memcpy(&hash_seed, (const void *)getauxval(AT_RANDOM), sizeof(hash_seed));
}

static void allocate(struct hash_index *index, size_t slots)
{
	index->slots =
		memory_require(slots > UINT32_MAX ? NULL : calloc(slots, sizeof(*index->slots)));
	index->mask = slots - 1;
}

void hash_index_init(struct hash_index *index)
{
	allocate(index, FIRST_SLOTS);
	index->count = 0;
}

void hash_index_deinit(struct hash_index *index)
{
	free(index->slots);
}

void hash_index_clear(struct hash_index *index)
{
	memset(index->slots, 0, (index->mask + (size_t)1) * sizeof(*index->slots));
	index->count = 0;
}

static void place(struct hash_index *index, struct hash_slot slot)
{
	uint32_t position = slot.hash;

	while (index->slots[position & index->mask].id)
		position++;
	index->slots[position & index->mask] = slot;
}

void hash_index_add(struct hash_index *index, uint32_t hash, uint32_t id)
{
	size_t slots = index->mask + (size_t)1;

	if (++index->count > slots / 4 * 3) {
		AUTO_FREE struct hash_slot *old = index->slots;

		allocate(index, 2 * slots);
		for (size_t i = 0; i < slots; i++)
			if (old[i].id)
				place(index, old[i]);
	}
	place(index, (struct hash_slot){ hash, id });
}
