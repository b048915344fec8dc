// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/file_names.h"

void file_names_init(struct file_names *names, struct elf_file *file,
		     const struct debug_search *search)
{
	memset(names, 0, sizeof(*names));
	symbol_table_read(&names->symbols, file);
	symbol_table_finish(&names->symbols);
}

void file_names_deinit(struct file_names *names)
{
	symbol_table_deinit(&names->symbols);
}

size_t file_names_bytes(const struct file_names *names)
{
	return names->symbols.symbols.capacity * sizeof(struct symbol);
}

const struct symbol *file_names_find(const struct file_names *names, uint64_t address,
				     uint64_t function_start)
{
	return symbol_table_find(&names->symbols, address, function_start);
}
