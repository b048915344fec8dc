/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether the module gives back all memory. Call each with it loaded, and no session open. */
#ifndef STRESS_LEAKS_H
#define STRESS_LEAKS_H

void leaks_init(void);

/* Leaves the module unloaded, and prints the totals. */
void leaks_check(void);

#endif
