/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The guest's kernel: its settings, its swap, the module in it, and its own verdict. */
#ifndef STRESS_GUEST_H
#define STRESS_GUEST_H

#include <stdbool.h>

#define SWAP_DEVICE "/dev/ram0"

/* Fails anywhere but in a guest of tools/vm. */
void guest_init(void);

/* Makes SWAP_DEVICE ready for swapon. Returns why it cannot, or NULL. */
const char *guest_make_swap(void);

void guest_load_module(void);
/* Returns false if the module is in use. */
bool guest_unload_module(void);

/* Fails if the kernel has reported a problem, or has stopped looking for them. */
void guest_check_health(void);

#endif
