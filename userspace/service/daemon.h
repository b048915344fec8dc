/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The always-on recorder: the whole host, into one file of its folder after another. */
#ifndef KSAMPLER_SERVICE_DAEMON_H
#define KSAMPLER_SERVICE_DAEMON_H

#include "service/settings.h"

/* Runs until a signal ends it. */
MUST_USE struct error *daemon_run(const struct settings *settings);

#endif
