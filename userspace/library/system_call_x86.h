/* SPDX-License-Identifier: MIT */
/*
 * Undoes what a sample has done to a system call. Since Linux 5.10 a CPU timer signals only on the
 * way back to the program, but before that it did so on the tick, in the middle of a call.
 */
#ifndef KSAMPLER_LIBRARY_SYSTEM_CALL_X86_H
#define KSAMPLER_LIBRARY_SYSTEM_CALL_X86_H

#include <ucontext.h>

#include "library/system.h"

/* Whether a fork is next, as when the signal has made the kernel give one up to try again. */
bool system_call_is_fork(const ucontext_t *context);

/*
 * If this signal alone has ended a wait with EINTR, has the call made again. The thread was still
 * running when the signal came, so next to none of its timeout has passed.
 */
void system_call_resume_wait(ucontext_t *context, int signal);

#endif
