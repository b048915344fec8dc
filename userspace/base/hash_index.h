/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The open-addressed index behind the tables: from a hash to the ids that may have it. */
#ifndef KSAMPLER_BASE_HASH_INDEX_H
#define KSAMPLER_BASE_HASH_INDEX_H

#include <string.h>

#include "base/common.h"

struct hash_slot {
	uint32_t hash;
	uint32_t id; /* 0 in a free slot */
};

struct hash_index {
	struct hash_slot *slots;
	uint32_t mask;
	uint32_t count;
};

/* Random for each run, so that no input can be made to collide. */
extern uint64_t hash_seed;

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
	__uint128_t product = (__uint128_t)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint32_t hash_bytes(const void *bytes, size_t count)
{
	const char *next = bytes;
	uint64_t hash = hash_seed + count, word;

	for (; count >= sizeof(word); count -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = hash_mix(hash, word);
	}
	for (word = 0; count; count--)
		word = word << 8 | (uint8_t)*next++;
	return hash_mix(hash, word);
}

void hash_index_init(struct hash_index *index);
void hash_index_deinit(struct hash_index *index);
void hash_index_clear(struct hash_index *index);

/* Gives the next id with this hash, or 0. *position starts as the hash. */
static inline uint32_t hash_index_next(const struct hash_index *index, uint32_t hash,
				       uint32_t *position)
{
	for (;;) {
		const struct hash_slot *slot = &index->slots[(*position)++ & index->mask];

		if (!slot->id || slot->hash == hash)
			return slot->id;
	}
}

void hash_index_add(struct hash_index *index, uint32_t hash, uint32_t id);

#endif
