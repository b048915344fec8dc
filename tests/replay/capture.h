/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All the events of one run of a command, kept in memory, with samples as the module has them. */
#ifndef KSAMPLER_REPLAY_CAPTURE_H
#define KSAMPLER_REPLAY_CAPTURE_H

#include "base/array.h"
#include "base/error.h"
#include "source/event.h"
#include "uapi/ksampler.h"

struct captured {
	struct event event;		/* of a sample, only the head and the CPU */
	struct ksampler_sample *record; /* NULL unless it is a sample */
};

typedef ARRAY(struct captured) capture;

/* Samples the command and its descendants at 999 Hz. The first event is its fork from this process.
 */
MUST_USE struct error *capture_run(char **command, capture *events);

#endif
