/* SPDX-License-Identifier: MIT */
/* Stacks of our own, so that a handler takes next to nothing from the thread's. */
#ifndef KSAMPLER_LIBRARY_WORKSPACE_H
#define KSAMPLER_LIBRARY_WORKSPACE_H

#include "library/system.h"

typedef void workspace_job(void *context);

/*
 * Runs the job on another stack, or returns false. Signals must be blocked. The thread
 * cannot be cancelled within the job, and errno is kept.
 */
bool workspace_run(workspace_job *job, void *context);

/* Frees those that the parent's other threads were using. */
void workspace_after_fork(void);

#endif
