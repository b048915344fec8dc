/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The compiled BPF programs in the running kernel. They are asked for by id, which unlike
 * /proc/kallsyms gives their sizes and lifetimes, and costs microseconds. Nothing is asked until
 * an address is.
 */
#ifndef KSAMPLER_SYMBOLS_BPF_PROGRAMS_H
#define KSAMPLER_SYMBOLS_BPF_PROGRAMS_H

#include "base/array.h"

struct bpf_function {
	uint64_t start;
	uint64_t end;
	uint64_t since, until; /* it is known to have been there between these times */
	uint32_t program;      /* the kernel's id, which is not used again */
	uint32_t index;	       /* among the program's functions */
	char *name;
};

struct bpf_programs {
	ARRAY(struct bpf_function) functions; /* ascending, and disjoint */
	uint64_t listed_at;
	uint32_t last_listed;
	bool can_ask;
};

void bpf_programs_init(struct bpf_programs *programs);
void bpf_programs_deinit(struct bpf_programs *programs);

/* The function that surely had the address at that time, or NULL. It lasts until the next call. */
const struct bpf_function *bpf_programs_find(struct bpf_programs *programs, uint64_t address,
					     uint64_t time);

#endif
