/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The current task's memory, seen from an interrupt. The kernel's own copy checks an address's
 * range only, and would as gladly read a device's registers; so every page is looked up first.
 * Interrupts must be off, which keeps page tables from being freed, and current->mm must be set.
 */
#ifndef KSAMPLER_USER_MEMORY_H
#define KSAMPLER_USER_MEMORY_H

#include <linux/types.h>

/*
 * Returns 0 unless the page at address is present, private, anonymous, ordinary RAM. For such a
 * page it returns a token, which is the same for pages that one mapping faulted in.
 */
unsigned long user_page_owner(unsigned long address);

#define NO_PAGE 1UL

/*
 * Copies a few bytes, at most a page, if they all lie in pages of that kind. *checked_page starts
 * as NO_PAGE, and spares the next call in the same interrupt from looking that page up again.
 */
bool user_memory_read(void *to, unsigned long address, size_t bytes, unsigned long *checked_page);

#endif
