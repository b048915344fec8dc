/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stands in for the kernel's header. */
#ifndef KSAMPLER_UNIT_KERNEL_ASM_BARRIER_H
#define KSAMPLER_UNIT_KERNEL_ASM_BARRIER_H

#define smp_load_acquire(pointer)	  __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define smp_store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

#endif
