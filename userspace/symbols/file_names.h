/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of one file's functions, from every place that has some. */
#ifndef KSAMPLER_SYMBOLS_FILE_NAMES_H
#define KSAMPLER_SYMBOLS_FILE_NAMES_H

#include "symbols/symbol_table.h"

/* Where to look for a file's separate debug file. */
struct debug_search {
	const char *path; /* of the file, as its process sees it */
	const int *roots; /* as from root_open, in the order to try them; -1 is passed over */
	size_t root_count;
};

struct file_names {
	struct symbol_table symbols;
};

/*
 * Reads all that it will need now, and keeps no descriptor. The file must still have its own, and
 * must outlive the names.
 */
void file_names_init(struct file_names *names, struct elf_file *file,
		     const struct debug_search *search);
void file_names_deinit(struct file_names *names);

/* Roughly the memory that it holds, beyond the file's bytes_read. It doesn't change. */
size_t file_names_bytes(const struct file_names *names);

/* As symbol_table_find. */
const struct symbol *file_names_find(const struct file_names *names, uint64_t address,
				     uint64_t function_start);

#endif
