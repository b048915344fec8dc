// SPDX-License-Identifier: MIT
#include "library/system_call_x86.h"

#include <errno.h>

#include "library/peek.h"

#define SYSCALL	   0x050f
#define MOV_TO_EAX 0xb8
#define SYS_CLONE3 435

/* The waits that SA_RESTART doesn't restart; those on sockets, if they have a timeout. */
static const uint16_t waits[] = {
	SYS_nanosleep,	   SYS_clock_nanosleep, SYS_poll,
	SYS_ppoll,	   SYS_select,		SYS_pselect6,
	SYS_epoll_wait,	   SYS_epoll_pwait,	SYS_pause,
	SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_futex,
	SYS_semop,	   SYS_semtimedop,	SYS_msgrcv,
	SYS_msgsnd,	   SYS_io_getevents,	SYS_accept,
	SYS_accept4,	   SYS_readv,		SYS_recvfrom,
	SYS_recvmsg,	   SYS_recvmmsg,	SYS_read,
	SYS_write,	   SYS_writev,		SYS_sendto,
	SYS_sendmsg,
};

bool system_call_is_fork(const ucontext_t *context)
{
	const greg_t *registers = context->uc_mcontext.gregs;
	greg_t call = registers[REG_RAX];
	uint16_t code;

	return (call == SYS_clone || call == SYS_fork || call == SYS_CLONE3) &&
	       peek_bytes(registers[REG_RIP], &code, sizeof(code)) && code == SYSCALL;
}

/* The call's number is gone from the registers, but the C library loads it just before. */
static long call_before(uint64_t address)
{
	struct __attribute__((packed)) {
		uint8_t mov;
		uint32_t number;
		uint16_t syscall;
	} code;

	if (!peek_bytes(address - sizeof(code), &code, sizeof(code)) || code.syscall != SYSCALL)
		return -1;
	if (code.mov == MOV_TO_EAX)
		return code.number;
	/* xor %eax,%eax */
	return code.number >> 16 == 0xc031 ? SYS_read : -1;
}

static bool is_another_signal_due(const ucontext_t *context, int signal)
{
	uint64_t pending = 0, blocked = 0;

	syscall(SYS_rt_sigpending, &pending, sizeof(pending));
	memcpy(&blocked, &context->uc_sigmask, sizeof(blocked));
	return pending & ~blocked & ~(UINT64_C(1) << (signal - 1));
}

void system_call_resume_wait(ucontext_t *context, int signal)
{
	greg_t *registers = context->uc_mcontext.gregs;
	long call = registers[REG_RAX] == -EINTR ? call_before(registers[REG_RIP]) : -1;

	for (size_t i = 0; call >= 0 && i < COUNT_OF(waits); i++) {
		if (waits[i] == call && !is_another_signal_due(context, signal)) {
			registers[REG_RAX] = call;
			registers[REG_RIP] -= sizeof(uint16_t);
		}
	}
}
