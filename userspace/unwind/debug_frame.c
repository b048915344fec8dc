// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/debug_frame.h"

#define NAMES	  "\0.debug_frame"
#define MAX_BYTES (256 * MIB)

struct image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[16];
	uint8_t content[];
};

static Elf_Data *read_section(struct elf_file *file)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	Elf_Scn *section = elf_file_section(file, ".debug_frame", &header);

	if (!section || header.sh_size > MAX_BYTES)
		return NULL;
	if (header.sh_flags & SHF_COMPRESSED &&
	    (!gelf_getchdr(section, &packed) || packed.ch_size > MAX_BYTES ||
	     elf_compress(section, 0, 0) < 0))
		return NULL;
	return elf_file_section_data(file, section);
}

void debug_frame_init(struct debug_frame *frames, struct elf_file *file)
{
	struct image *image;
	size_t bytes;

	memset(frames, 0, sizeof(*frames));
	if (file->header.e_ident[EI_CLASS] != ELFCLASS64 || !(frames->section = read_section(file)))
		return;
	bytes = frames->section->d_size;
	frames->image = image = memory_zeroed(1, sizeof(*image) + bytes);
	file->bytes_read += bytes;

	image->header = file->header;
	image->header.e_phoff = image->header.e_phnum = 0;
	image->header.e_shoff = offsetof(struct image, sections);
	image->header.e_shentsize = sizeof(Elf64_Shdr);
	image->header.e_shnum = COUNT_OF(image->sections);
	image->header.e_shstrndx = 1;
	image->sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					   .sh_offset = offsetof(struct image, names),
					   .sh_size = sizeof(NAMES) };
	image->sections[2] = (Elf64_Shdr){
		.sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = sizeof(*image), .sh_size = bytes
	};
	memcpy(image->names, NAMES, sizeof(NAMES));
	memcpy(image->content, frames->section->d_buf, bytes);

	frames->elf = elf_memory(frames->image, sizeof(*image) + bytes);
	frames->dwarf = frames->elf ? dwarf_begin_elf(frames->elf, DWARF_C_READ, NULL) : NULL;
	frames->cfi = dwarf_getcfi(frames->dwarf);
}

void debug_frame_deinit(struct debug_frame *frames)
{
	dwarf_end(frames->dwarf);
	elf_end(frames->elf);
	free(frames->image);
}
