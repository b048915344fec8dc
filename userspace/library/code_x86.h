/* SPDX-License-Identifier: MIT */
/* What a few bytes of machine code tell, where no unwind table does. */
#ifndef KSAMPLER_LIBRARY_CODE_X86_H
#define KSAMPLER_LIBRARY_CODE_X86_H

#include "library/system.h"

/* Whether a call ends here, as it does at every return address. */
bool code_follows_call(uint64_t address);

/* Whether the return address is at sp: in a PLT stub, or just after glibc's clone. */
bool code_is_frameless(uint64_t address);

/* bp - sp in the body of a function with a plain prologue; or -1. */
int32_t code_frame_bytes(uint64_t function);

#endif
