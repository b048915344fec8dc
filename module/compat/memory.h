/* SPDX-License-Identifier: GPL-2.0 */
/* Mappings and page tables, as the newest kernel has them. */
#ifndef KSAMPLER_COMPAT_MEMORY_H
#define KSAMPLER_COMPAT_MEMORY_H

#include <linux/mm.h>

#include "probes.h"

#ifndef HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, unsigned long flags)
{
	vma->vm_flags |= flags;
}

static inline void vm_flags_clear(struct vm_area_struct *vma, unsigned long flags)
{
	vma->vm_flags &= ~flags;
}
#endif

#ifndef HAVE_P4D
#define p4d_t			 pgd_t
#define p4d_offset(pgd, address) (pgd)
#define p4d_present(p4d)	 pgd_present(p4d)
#endif

/* el7's READ_ONCE takes scalars only, so entries are read as the words that they are. */
#define READ_ENTRY(type, pointer)                                                  \
	({                                                                         \
		type entry;                                                        \
		*(unsigned long *)&entry = READ_ONCE(*(unsigned long *)(pointer)); \
		entry;                                                             \
	})

#endif
