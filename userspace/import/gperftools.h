/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * gperftools' CPU profiles, which the in-process library writes too. They hold addresses and
 * mappings, so names come from the files on this host, where those are still the same.
 */
#ifndef KSAMPLER_IMPORT_GPERFTOOLS_H
#define KSAMPLER_IMPORT_GPERFTOOLS_H

#include "format/intake.h"

bool gperftools_is_recognised(struct stream *stream);

/* A sample is a stack with its count for a weight. It has no time, thread or CPU. */
MUST_USE struct error *gperftools_read(struct intake *intake);

#endif
