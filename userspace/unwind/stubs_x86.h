/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Code that linkers and start-up files add with no unwind table, but in a fixed shape. It is tiny,
 * yet takes the first page faults of every short process.
 */
#ifndef KSAMPLER_UNWIND_STUBS_X86_H
#define KSAMPLER_UNWIND_STUBS_X86_H

#include "symbols/elf_file.h"

struct stub_section {
	uint64_t start;
	uint64_t bytes;
	uint64_t push; /* the offset at which the stack has grown by a word */
};

struct stubs {
	struct stub_section init, fini, plt, plain_plts[2];
	uint64_t entries[2]; /* the first constructor and the first destructor */
};

void stubs_init(struct stubs *stubs, struct elf_file *file);

/* Returns the CFA's distance from sp, or 0 if the address is in no stub. */
int32_t stubs_cfa_offset(const struct stubs *stubs, uint64_t address, uint64_t *function_start);

#endif
