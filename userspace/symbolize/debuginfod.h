/* SPDX-License-Identifier: GPL-2.0-or-later */
/* elfutils' client for debuginfod servers. It is loaded on request, since older hosts lack it. */
#ifndef KSAMPLER_SYMBOLIZE_DEBUGINFOD_H
#define KSAMPLER_SYMBOLIZE_DEBUGINFOD_H

#include "base/error.h"

struct debuginfod;

/* Fails if the library is missing, or DEBUGINFOD_URLS names no server. */
MUST_USE struct error *debuginfod_create(struct debuginfod **created);

/* Accepts NULL. */
void debuginfod_destroy(struct debuginfod *debuginfod);

/* Returns a descriptor for the binary or else its debug file, or a negative errno. */
int debuginfod_fetch(struct debuginfod *debuginfod, const char *build_id, bool wants_binary);

#endif
