/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is done to the host while sessions come and go. */
#ifndef STRESS_DISTURBANCES_H
#define STRESS_DISTURBANCES_H

#include "board.h"

struct disturbance {
	const char *name;
	void (*run)(void);	      /* in a process of its own, until board->disturbances_rest */
	const char *(*prepare)(void); /* NULL, or returns why it cannot be done here, or NULL */
	enum event proofs[16];	      /* what must be seen to happen meanwhile */
};

#define DISTURBANCE_COUNT 9
extern const struct disturbance disturbances[DISTURBANCE_COUNT];

#endif
