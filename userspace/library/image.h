/* SPDX-License-Identifier: MIT */
/* What the headers of a loaded ELF file say. The loader is not asked, since it has locks. */
#ifndef KSAMPLER_LIBRARY_IMAGE_H
#define KSAMPLER_LIBRARY_IMAGE_H

#include "library/system.h"

#define IMAGE_MARK_BYTES 32

/* It is zeroed for code that is not from an ELF file. */
struct image {
	uint64_t unwind_header; /* the address of .eh_frame_hdr, or 0 */
	/* Bytes that tell it from whatever may be loaded in its place later. */
	uint64_t mark_address;
	uint8_t mark[IMAGE_MARK_BYTES];
	uint8_t mark_bytes;
	bool mark_is_build_id;
};

/* header is where the file's start is mapped; code is mapped from this offset in the file. */
void image_init(struct image *image, uint64_t header, uint64_t code, uint64_t code_offset);

bool image_is_still_there(const struct image *image);

#endif
