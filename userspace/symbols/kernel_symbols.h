/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names in the running kernel and its modules. A zeroed table is empty. */
#ifndef KSAMPLER_SYMBOLS_KERNEL_SYMBOLS_H
#define KSAMPLER_SYMBOLS_KERNEL_SYMBOLS_H

#include "base/array.h"

struct kernel_symbol {
	uint64_t start;
	uint32_t name; /* an offset into names; 0 for what is not code */
	uint32_t part; /* its index in parts */
};

/* The kernel's own text, or a module. */
struct kernel_part {
	uint64_t start;
	uint64_t end;
	char *name; /* in brackets */
};

struct kernel_symbols {
	ARRAY(struct kernel_symbol) symbols;
	ARRAY(struct kernel_part) parts;
	byte_array names;
};

/* Reads the text of /proc/kallsyms and /proc/modules; either may be NULL. */
void kernel_symbols_read(struct kernel_symbols *table, FILE *kallsyms, FILE *modules);
void kernel_symbols_deinit(struct kernel_symbols *table);

/* Offsets are from the start of the part, so they don't give away where the kernel was loaded. */
struct kernel_place {
	const char *part;
	const char *name; /* NULL if it has none */
	uint64_t offset;
	uint64_t function;
};

struct kernel_place kernel_symbols_find(const struct kernel_symbols *table, uint64_t address);

#endif
