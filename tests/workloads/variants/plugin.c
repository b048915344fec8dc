// SPDX-License-Identifier: GPL-2.0-or-later
/* A library whose work is in a function called NAME, for SECONDS of CPU time. */
#include <time.h>

void run(void);

static volatile unsigned long sink;

static __attribute__((noinline, noclone)) void NAME(void)
{
	for (clock_t end = clock() + (clock_t)(SECONDS * CLOCKS_PER_SEC); clock() < end;)
		for (int i = 0; i < 500000; i++)
			sink++;
}

void run(void)
{
	NAME();
	sink++;
}
