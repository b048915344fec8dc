/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a recording again, with its frames replaced and all else as it was. */
#ifndef KSAMPLER_SYMBOLIZE_REWRITE_H
#define KSAMPLER_SYMBOLIZE_REWRITE_H

#include "symbolize/naming.h"

typedef ARRAY(struct sample) sample_array;

/* Sets errno on failure. */
bool rewrite_recording(int descriptor, const struct profile *profile, const sample_array *samples,
		       const struct naming *naming);

#endif
