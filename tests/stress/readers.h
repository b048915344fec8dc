/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lives that a session's reader may lead. Each ends with the session's books checked. */
#ifndef STRESS_READERS_H
#define STRESS_READERS_H

/* Runs sessions, one after another, until board->readers_rest. */
void run_reader(void);

/* Runs one session that takes many samples of every task, with frames and stacks. */
void look_closely(void);

/* Runs as many sessions at once as the module allows, one time. */
void fill_the_house(void);

#endif
