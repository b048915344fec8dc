/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pprof's format: a Protocol Buffers message, which is mostly found gzipped. */
#ifndef KSAMPLER_FORMAT_PPROF_H
#define KSAMPLER_FORMAT_PPROF_H

#include "format/intake.h"
#include "profile/tallies.h"

/* Unpacked. The strings come last, so all of it must be held. */
#define PPROF_MAX_BYTES (2048 * MIB)

bool pprof_is_recognised(struct stream *stream);

/* Of the kinds of value, it takes the intake's event, or else the one that pprof would show. */
MUST_USE struct error *pprof_read(struct intake *intake);

/* A server keeps a series for each set of labels, so for it a thread is only a name. */
enum pprof_threads { PPROF_THREADS_AS_LABELS, PPROF_THREADS_AS_ROOTS };

/* Writes it gzipped. For labels, the tallies must have GRAIN_THREAD. */
void pprof_write(FILE *out, const struct tallies *tallies, enum pprof_threads threads);

#endif
