/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The helper that sends each finished recording to Pyroscope, in order, from where it left off. */
#ifndef KSAMPLER_SERVICE_UPLOADER_H
#define KSAMPLER_SERVICE_UPLOADER_H

#include "service/helper.h"

/* Finds out at the start whether it will be able to work. */
MUST_USE struct error *uploader_prepare(const struct settings *settings);

void uploader_work(const struct settings *settings, int channel);

#endif
