/* SPDX-License-Identifier: MIT */
/* How to get from one instruction's frame to its caller's. */
#ifndef KSAMPLER_LIBRARY_RULE_X86_H
#define KSAMPLER_LIBRARY_RULE_X86_H

#include "library/system.h"

/* The numbers are DWARF's. */
enum { BX = 3, BP = 6, SP = 7, R12 = 12, R13, R14, R15, IP, REGISTER_COUNT };

#define BIT(number)	(1u << (number))
#define PRESERVED	(BIT(BX) | BIT(BP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15))
#define PRESERVED_COUNT 6
/* As the base of a term: the caller's sp. */
#define CFA REGISTER_COUNT

/* target = base + offset, or the word at that address. */
struct term {
	uint8_t target;
	uint8_t base;
	bool is_loaded;
	int32_t offset;
};

enum rule_kind {
	RULE_NONE, /* nothing describes the instruction */
	RULE_ROOT,
	RULE_CALL,
	RULE_SIGNAL, /* the caller was interrupted, so its ip is no return address */
};

struct rule {
	uint8_t kind;
	uint8_t term_count;
	/* bp - sp, by the function's first instructions, if it keeps a frame pointer; or -1 */
	int32_t frame_bytes;
	int32_t cfa_addend; /* CFA = cfa + cfa_addend */
	struct term cfa;
	struct term terms[1 + PRESERVED_COUNT]; /* for ip, and the registers that change */
};

#endif
