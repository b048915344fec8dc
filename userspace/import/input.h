/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a profile in any format, recognised by its content. */
#ifndef KSAMPLER_IMPORT_INPUT_H
#define KSAMPLER_IMPORT_INPUT_H

#include "format/intake.h"

/* Fills the intake's profile, and passes each sample to its sink. */
MUST_USE struct error *input_read(struct intake *intake);

#endif
