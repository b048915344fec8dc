/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of the user registers in a sample of perf_event's are true, on el7's kind of kernel. */
#ifndef KSAMPLER_RECORD_PARTIAL_REGISTERS_H
#define KSAMPLER_RECORD_PARTIAL_REGISTERS_H

#include "record/kernel_sites.h"
#include "unwind/registers_x86.h"

/* For a sample in the kernel, whose stack has these roles. Without names it may be any stack. */
static inline uint32_t partial_registers_in_kernel(const struct kernel_sites *sites,
						   unsigned int roles)
{
	if (roles & ROLE_ENTERING)
		return 0;
	if (roles & ROLE_STALE_SP || !sites->symbols.symbols.count)
		return REGISTER_BIT(REGISTER_IP);
	return PARTIAL_REGISTERS & ~(roles & ROLE_STALE_BP ? REGISTER_BIT(REGISTER_BP) : 0);
}

#endif
