/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stands in for the kernel's header. */
#ifndef KSAMPLER_UNIT_KERNEL_LINUX_COMPILER_H
#define KSAMPLER_UNIT_KERNEL_LINUX_COMPILER_H

#define READ_ONCE(place)	 __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define WRITE_ONCE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

#endif
