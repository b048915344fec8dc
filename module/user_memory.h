/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The current task's memory, seen from an interrupt. The kernel's own copy checks an address's
 * range only, and would as gladly read a device's registers; so every page is looked up first.
 * Interrupts must be off, which keeps page tables from being freed, and current->mm must be set.
 */
#ifndef KSAMPLER_USER_MEMORY_H
#define KSAMPLER_USER_MEMORY_H

#include <linux/uaccess.h>

/*
 * Returns 0 unless the page at address is present, private, anonymous, ordinary RAM. For such a
 * page it returns a token, which is the same for pages that one mapping faulted in.
 */
unsigned long user_page_owner(unsigned long address);

/* A run of such pages, which spares one interrupt from looking them up twice. It starts empty. */
struct checked_pages {
	unsigned long start, bytes;
};

static inline bool user_page_is_ordinary(struct checked_pages *checked, unsigned long address)
{
	if (address - checked->start < checked->bytes)
		return true;
	if (!user_page_owner(address))
		return false;
	if ((address & PAGE_MASK) != checked->start + checked->bytes)
		*checked = (struct checked_pages){ address & PAGE_MASK };
	checked->bytes += PAGE_SIZE;
	return true;
}

/* Copies a few bytes, at most a page, if they all lie in pages of that kind. */
static inline bool user_memory_read(void *to, unsigned long address, size_t bytes,
				    struct checked_pages *checked)
{
	return user_page_is_ordinary(checked, address) &&
	       user_page_is_ordinary(checked, address + bytes - 1) &&
	       !copy_from_user_nmi(to, (const void __user *)address, bytes);
}

#endif
