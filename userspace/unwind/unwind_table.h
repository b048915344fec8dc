/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A file's call frame information. libdw reads it; this reduces its rows to rules. */
#ifndef KSAMPLER_UNWIND_UNWIND_TABLE_H
#define KSAMPLER_UNWIND_UNWIND_TABLE_H

#include "symbols/elf_file.h"
#include "unwind/rule.h"

struct unwind_table {
	Dwarf_CFI *cfi;
	/* The index in .eh_frame_hdr, of pairs of 32-bit numbers, if the file has the usual one. */
	const uint8_t *index;
	size_t index_count;
	uint64_t index_base;
	uint64_t entry; /* where the process starts, or 0 */
	bool is_32bit;
};

/* The file must outlive the table. is_program: the kernel starts processes at its entry. */
void unwind_table_init(struct unwind_table *table, struct elf_file *file, bool is_program);
void unwind_table_deinit(struct unwind_table *table);

/* Also gives the start of the address's function, or the address if the table doesn't tell. */
struct rule unwind_table_rule(const struct unwind_table *table, uint64_t address,
			      uint64_t *function_start);

#endif
