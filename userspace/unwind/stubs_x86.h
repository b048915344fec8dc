/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Code that linkers and start-up files add with no unwind table, but in a fixed shape. It is tiny,
 * yet takes the first and the last page faults of every short process.
 */
#ifndef KSAMPLER_UNWIND_STUBS_X86_H
#define KSAMPLER_UNWIND_STUBS_X86_H

#include "symbols/elf_file.h"
#include "unwind/rule.h"

struct stub_section {
	uint64_t start;
	uint64_t bytes;
	uint64_t push; /* the offset at which the stack has grown by a word */
};

/* The start-up files' destructor. The offsets are those after push bp, mov sp to bp and pop bp. */
struct stub_destructor {
	struct stub_section code;
	uint64_t framed;
	uint64_t popped;
};

struct stubs {
	struct stub_section init, fini, plt, plain_plts[2];
	uint64_t entries[2]; /* the first constructor and the first destructor */
	struct stub_destructor destructor;
};

void stubs_init(struct stubs *stubs, struct elf_file *file);

/* Returns whether the address is in a stub. */
bool stubs_rule(const struct stubs *stubs, uint64_t address, struct rule *rule,
		uint64_t *function_start);

#endif
