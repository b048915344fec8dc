/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The last fallback: a command is recorded from within, by the in-process library. */
#ifndef KSAMPLER_RECORD_PRELOAD_RUN_H
#define KSAMPLER_RECORD_PRELOAD_RUN_H

#include "record/run.h"

/* Whether the library can do what is asked: a command's time on a CPU, and nothing else. */
bool preload_can_serve(const struct run_options *options);

/* Returns why neither the module nor perf_event is to be had; or NULL if one of them may be. */
MUST_USE struct error *preload_find_need(const struct request *request);

/* As run_recording. need is the above, and stays the caller's; or NULL if the user has asked. */
MUST_USE struct error *preload_run(struct run_options *options, const struct error *need,
				   struct run_observer observer, int *status);

#endif
