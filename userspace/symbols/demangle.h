/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the linker's names to the programmer's. */
#ifndef KSAMPLER_SYMBOLS_DEMANGLE_H
#define KSAMPLER_SYMBOLS_DEMANGLE_H

#include "base/common.h"

/* A longer name is cut, and ends in "...". */
#define DEMANGLE_MAX_BYTES 4096

/*
 * Returns, to be freed, a C++ or Rust name with no parameters or hash, or any other name as it
 * is; in both cases with no symbol version. A stub keeps its "@plt".
 */
char *demangle(const char *name);

#endif
