/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a name from BTF, the format in which a BPF program describes its functions. */
#ifndef KSAMPLER_SYMBOLS_BTF_H
#define KSAMPLER_SYMBOLS_BTF_H

#include "base/cursor.h"

/* Returns the name of the type with this id, which points into the bytes; or NULL. */
const char *btf_type_name(struct cursor btf, uint32_t id);

#endif
