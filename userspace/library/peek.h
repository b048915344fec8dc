/* SPDX-License-Identifier: MIT */
/* Reads this process's memory at addresses that may be wrong, and never faults. */
#ifndef KSAMPLER_LIBRARY_PEEK_H
#define KSAMPLER_LIBRARY_PEEK_H

#include <string.h>

#include "library/system.h"

/* The kernel makes the copy, so it is safe even while another thread unmaps the memory. */
bool peek_bytes(uint64_t address, void *to, size_t count);

/*
 * For many small reads; it begins zeroed. A thread's own stack, and the code that it is running,
 * cannot go away while it is in the handler: those pages are tested once and then read in place.
 * Set is_wary for anything else.
 */
struct peeker {
	bool is_wary;
	uint64_t good_ends[4]; /* of pages that have been tested */
	uint64_t block_end;
	uint8_t block[256];
};

bool peek_word_slowly(struct peeker *peeker, uint64_t address, uint64_t *word);

static inline uint64_t *peeker_slot(struct peeker *peeker, uint64_t address)
{
	return &peeker->good_ends[address / PAGE_BYTES % COUNT_OF(peeker->good_ends)];
}

static inline bool peek_word(struct peeker *peeker, uint64_t address, uint64_t *word)
{
	uint64_t end = *peeker_slot(peeker, address);

	if (!end || end - address - sizeof(*word) > PAGE_BYTES - sizeof(*word))
		return peek_word_slowly(peeker, address, word);
	memcpy(word, (const void *)address, sizeof(*word));
	return true;
}

#endif
