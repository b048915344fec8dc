/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From a recording's file offsets to addresses. A debug file keeps its segments' addresses but
 * not their offsets, and prelink or patchelf can move a binary's code and keep its build-id. So a
 * layout is checked against the recording: where that says a function starts, a symbol must.
 */
#ifndef KSAMPLER_SYMBOLIZE_LAYOUT_H
#define KSAMPLER_SYMBOLIZE_LAYOUT_H

#include "symbols/file_names.h"

struct layout_part {
	uint64_t offset;
	uint64_t address;
	uint64_t size;
};

struct layout {
	ARRAY(struct layout_part) parts;
	uint64_t shift; /* added to every offset first */
};

typedef ARRAY(uint64_t) offset_array;

/*
 * The file is the binary or a debug file; starts are the distinct offsets of functions. Fails if
 * no layout can be trusted. It is to be deinitialised either way.
 */
bool layout_init(struct layout *layout, const struct elf_file *file, const struct file_names *names,
		 const offset_array *starts);
void layout_deinit(struct layout *layout);

/* Fails if the offset is not in code. */
bool layout_address(const struct layout *layout, uint64_t offset, uint64_t *address);

#endif
