/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's log. All of its processes write whole lines to standard error. */
#ifndef KSAMPLER_SERVICE_LOG_H
#define KSAMPLER_SERVICE_LOG_H

#include "base/error.h"

void log_line(const char *format, ...) PRINTF_LIKE(1, 2);

/* Destroys the error. Returns whether there was one. */
bool log_error(struct error *error);

#endif
