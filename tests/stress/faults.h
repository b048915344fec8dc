/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Has the kernel fail this process's allocations, and its copies to and from it, at random. */
#ifndef STRESS_FAULTS_H
#define STRESS_FAULTS_H

#include <stdbool.h>

/* Returns why the kernel cannot, or NULL. */
const char *faults_init(void);

/* Leaves errno alone. Turn them off before a fork. */
void faults_set(bool wanted);

#endif
