/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a profile in any format, recognised by its content. */
#ifndef KSAMPLER_FORMAT_INPUT_H
#define KSAMPLER_FORMAT_INPUT_H

#include "base/error.h"
#include "format/stream.h"
#include "profile/profile.h"

/* Fills the profile and passes each sample to the sink. What it passes over goes into warnings. */
MUST_USE struct error *input_read(struct stream *stream, struct profile *profile,
				  struct sample_sink sink, struct notes *warnings);

#endif
