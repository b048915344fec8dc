/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A file's .debug_frame. libdw would read and unpack all of a file's DWARF to get at it, so it is
 * given an ELF image that has this section alone.
 */
#ifndef KSAMPLER_UNWIND_DEBUG_FRAME_H
#define KSAMPLER_UNWIND_DEBUG_FRAME_H

#include <elfutils/libdw.h>

#include "symbols/elf_file.h"

struct debug_frame {
	Dwarf_CFI *cfi; /* NULL if the file has none */
	Elf_Data *section;
	Dwarf *dwarf;
	Elf *elf;
	void *image;
};

/* The file must outlive it. */
void debug_frame_init(struct debug_frame *frames, struct elf_file *file);
void debug_frame_deinit(struct debug_frame *frames);

#endif
