/* SPDX-License-Identifier: GPL-2.0 */
/* The user registers of the interrupted task. el7 saves only some, and not all in one place. */
#ifndef KSAMPLER_COMPAT_REGISTERS_X86_H
#define KSAMPLER_COMPAT_REGISTERS_X86_H

#include <linux/ptrace.h>

#include "uapi/ksampler.h"

enum {
	REGISTER_AX,
	REGISTER_DX,
	REGISTER_CX,
	REGISTER_BX,
	REGISTER_SI,
	REGISTER_DI,
	REGISTER_BP,
	REGISTER_SP,
	REGISTER_R8,
	REGISTER_R9,
	REGISTER_R10,
	REGISTER_R11,
	REGISTER_R12,
	REGISTER_R13,
	REGISTER_R14,
	REGISTER_R15,
	REGISTER_IP,
};

int registers_init(void);

/*
 * Fills in the registers, known_registers and the flags about them, in a sample that is zeroed.
 * The current task must have a user side. Returns false if its registers cannot be had.
 * interrupted may be NULL for a task that has just come out of the scheduler.
 */
bool registers_capture(struct ksampler_sample *sample, struct pt_regs *interrupted);

#endif
