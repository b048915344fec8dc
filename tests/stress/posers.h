/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starts and watches the processes that hold the poses. */
#ifndef STRESS_POSERS_H
#define STRESS_POSERS_H

#include <stdbool.h>

/* Leaves each of them stopped. The programs are beside this one. */
void posers_start(void);

/* Becomes a poser; with NULL for the pose's number, one that exits at once. */
void poser_exec(bool is_32bit, char *number) __attribute__((noreturn));

/* Returns the name of a pose of which too little has been checked, swap's aside, or NULL. */
const char *posers_unseen(void);

#endif
