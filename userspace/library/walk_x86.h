/* SPDX-License-Identifier: MIT */
/* From a thread's registers to the addresses on its stack. Signals must be blocked. */
#ifndef KSAMPLER_LIBRARY_WALK_X86_H
#define KSAMPLER_LIBRARY_WALK_X86_H

#include <ucontext.h>

#include "library/rule_x86.h"

#define MAX_DEPTH 8192

struct registers {
	uint32_t known;
	uint64_t values[REGISTER_COUNT + 1]; /* the last is for the CFA */
};

struct registers registers_from_context(const ucontext_t *context);

/* Those of the function that this stands in. They are good until it returns. */
static inline __attribute__((always_inline)) void registers_capture(struct registers *registers)
{
	__asm__ volatile("mov %%rbx, 8 * 3(%0)\n"
			 "mov %%rbp, 8 * 6(%0)\n"
			 "mov %%rsp, 8 * 7(%0)\n"
			 "mov %%r12, 8 * 12(%0)\n"
			 "mov %%r13, 8 * 13(%0)\n"
			 "mov %%r14, 8 * 14(%0)\n"
			 "mov %%r15, 8 * 15(%0)\n"
			 "1: lea 1b(%%rip), %%rax\n"
			 "mov %%rax, 8 * 16(%0)"
			 :
			 : "D"(registers->values)
			 : "rax", "memory");
	registers->known = PRESERVED | BIT(SP) | BIT(IP);
}

enum walk_flag {
	/*
	 * Addresses get their region's shift. Each but the first is one past its instruction, as
	 * a return address is, even below a signal frame.
	 */
	WALK_FOR_PROFILE = 1 << 0,
	WALK_OTHER_THREAD = 1 << 1,
};

/*
 * Stores addresses, leaf first, after passing over skip of them. Returns how many, or 0 if the
 * walk cannot be made just now.
 */
size_t walk_stack(const struct registers *registers, unsigned int flags, size_t skip,
		  uint64_t *addresses, size_t capacity);

#endif
