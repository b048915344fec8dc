/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command that is profiled, or that sets the duration. A zeroed child is none. */
#ifndef KSAMPLER_PROCESS_CHILD_H
#define KSAMPLER_PROCESS_CHILD_H

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

struct child {
	pid_t pid;
	const char *name;
	int channel; /* -1 once it has been released */
	bool has_ended;
	int status;	     /* as a shell gives it */
	struct rusage usage; /* once it has ended */
};

/*
 * Forks a process that waits to be released. It has the limits of this moment, and the signal
 * mask and dispositions from before signals_take. keep_off_stdout sends its standard output to
 * standard error.
 */
MUST_USE struct error *child_prepare(struct child *child, char *const *arguments,
				     bool keep_off_stdout);

/* Returns once the command has started, or has failed to. */
MUST_USE struct error *child_release(struct child *child);

/* Never blocks. */
bool child_has_ended(struct child *child);

/* The same, but it leaves the child unreaped, with its files in /proc. It sets the usage so far. */
bool child_is_zombie(struct child *child);

/* A child that was never released exits. A running one is left to run. */
void child_deinit(struct child *child);

#endif
