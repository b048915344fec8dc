/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns kernel stacks into frames, and reads from them what the task was doing. */
#ifndef KSAMPLER_RECORD_KERNEL_SITES_H
#define KSAMPLER_RECORD_KERNEL_SITES_H

#include "profile/profile.h"
#include "symbols/kernel_symbols.h"

/* What a function's presence in a stack shows. */
enum kernel_role {
	ROLE_IDLE = 1 << 0,
	ROLE_SOFTIRQ = 1 << 1,
	ROLE_NO_USER_SIDE = 1 << 2, /* in exec or exit, where the user registers are no program's */
	ROLE_STALE_SP = 1 << 3,	    /* el7's system call path, which saves sp elsewhere */
	ROLE_INTERRUPT = 1 << 4,    /* the next address was interrupted, and is no return address */
	ROLE_CUT = 1 << 5, /* the stack ends in a thunk, which the kernel could not unwind */
};

struct kernel_sites {
	struct profile *profile;
	struct kernel_symbols symbols;
	struct table sites;
};

void kernel_sites_init(struct kernel_sites *sites, struct profile *profile);
void kernel_sites_deinit(struct kernel_sites *sites);

/* Reads the running kernel's names. Returns false if they are hidden. */
bool kernel_sites_load(struct kernel_sites *sites);

/* Call it whenever the profile forgets its ids. */
void kernel_sites_forget(struct kernel_sites *sites);

/* Appends the frames, leaf first like the addresses. Returns all their roles. */
unsigned int kernel_sites_name(struct kernel_sites *sites, const uint64_t *addresses, size_t count,
			       id_array *frames);

#endif
