// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/embedded_symbols.h"

#include <lzma.h>

/* xz -9 asks for 65 MiB, and touches no more of it than it has unpacked. */
#define MAX_DECODER_BYTES (80 * MIB)

static bool unpack(const Elf_Data *packed, byte_array *image)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, MAX_DECODER_BYTES, 0);

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (result == LZMA_OK && image->count <= EMBEDDED_MAX_BYTES) {
		array_reserve(image, 64 * KIB);
		stream.next_out = image->items + image->count;
		stream.avail_out = 64 * KIB;
		result = lzma_code(&stream, LZMA_FINISH);
		image->count = stream.total_out;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END && image->count && image->count <= EMBEDDED_MAX_BYTES;
}

bool embedded_symbols_open(struct elf_file *embedded, struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".gnu_debugdata", &header);
	const Elf_Data *packed = section && header.sh_size <= EMBEDDED_MAX_BYTES ?
					 elf_file_section_data(file, section) :
					 NULL;
	byte_array image = { 0 };

	if (packed && unpack(packed, &image))
		return elf_file_init_image(embedded, memory_resize(image.items, image.count, 1),
					   image.count);
	array_deinit(&image);
	return false;
}
