/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the functions of a file's unwind tables start. A zeroed index is empty. */
#ifndef KSAMPLER_UNWIND_FUNCTION_INDEX_H
#define KSAMPLER_UNWIND_FUNCTION_INDEX_H

#include "symbols/elf_file.h"

struct function_index {
	ARRAY(uint64_t) starts;
};

/* Takes them from .eh_frame_hdr if the file has the usual one, and from .eh_frame if not. */
void function_index_add_eh_frame(struct function_index *index, struct elf_file *file);
void function_index_add_debug_frame(struct function_index *index, const struct elf_file *file,
				    Elf_Data *section);

/* Call it after the last addition. */
void function_index_finish(struct function_index *index);
void function_index_deinit(struct function_index *index);

/* The last start at or before the address, or 0. */
static inline uint64_t function_index_find(const struct function_index *index, uint64_t address)
{
	size_t rank = array_rank(&index->starts, address);

	return rank ? index->starts.items[rank - 1] : 0;
}

#endif
