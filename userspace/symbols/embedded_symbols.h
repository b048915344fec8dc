/* SPDX-License-Identifier: GPL-2.0-or-later */
/* .gnu_debugdata: a small ELF file of symbols, packed with xz, that EL's binaries carry. */
#ifndef KSAMPLER_SYMBOLS_EMBEDDED_SYMBOLS_H
#define KSAMPLER_SYMBOLS_EMBEDDED_SYMBOLS_H

#include "symbols/elf_file.h"

/* Packed or unpacked. A larger one is treated as absent. */
#define EMBEDDED_MAX_BYTES (32 * MIB)

/* Fails, and leaves embedded alone or zeroed, if the file has no sound one. */
bool embedded_symbols_open(struct elf_file *embedded, struct elf_file *file);

#endif
