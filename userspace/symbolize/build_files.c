// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbolize/build_files.h"

#include <elfutils/libdwelf.h>
#include <libgen.h>

#define MAX_DWARF_BYTES (8192 * MIB)

struct found_file *build_files_holder(struct build_files *files, enum file_content content)
{
	if (files->binary.file.elf && debug_file_holds(&files->binary.file, content))
		return &files->binary;
	if (files->debug.file.elf && debug_file_holds(&files->debug.file, content))
		return &files->debug;
	return NULL;
}

static bool find_vdso(struct build_files *files)
{
	AUTO_FREE char *build_id = NULL;

	if (strcmp(files->search.path, "[vdso]") != 0 || !elf_file_init_vdso(&files->binary.file))
		return false;
	files->binary.descriptor = -1;
	build_id = elf_file_build_id(&files->binary.file);
	if (strcmp(build_id, files->build_id) != 0)
		debug_file_close(&files->binary);
	return files->binary.file.elf;
}

void build_files_find(struct build_files *files, bool wants_dwarf)
{
	struct wanted_file wanted = { files->build_id, HOLDS_CODE };

	if (find_vdso(files) || debug_file_find(&files->binary, &files->search, &wanted))
		wanted.original = &files->binary.file;
	wanted.content = HOLDS_DWARF;
	if (wants_dwarf && !build_files_holder(files, HOLDS_DWARF) &&
	    debug_file_find(&files->debug, &files->search, &wanted))
		return;
	wanted.content = HOLDS_SYMBOLS;
	debug_file_find(&files->debug, &files->search, &wanted);
}

void build_files_deinit(struct build_files *files)
{
	dwarf_end(files->dwarf);
	dwarf_end(files->shared_dwarf);
	debug_file_close(&files->binary);
	debug_file_close(&files->debug);
	debug_file_close(&files->shared);
}

static bool fetch(struct build_files *files, struct found_file *into,
		  const struct wanted_file *wanted)
{
	struct found_file fetched;
	int descriptor;

	if (!files->debuginfod)
		return false;
	descriptor = debuginfod_fetch(files->debuginfod, wanted->build_id,
				      wanted->content == HOLDS_CODE);
	if (descriptor < 0)
		files->fetch_failure = -descriptor;
	if (!debug_file_adopt(&fetched, descriptor, wanted))
		return false;
	debug_file_close(into);
	*into = fetched;
	return true;
}

bool build_files_fetch(struct build_files *files, enum file_content content)
{
	return !build_files_holder(files, content) &&
	       fetch(files, content == HOLDS_CODE ? &files->binary : &files->debug,
		     &(struct wanted_file){ files->build_id, content });
}

/* Its path is absolute, or leads from where the debug file really is. */
static bool find_shared(struct build_files *files, const struct found_file *holder,
			const char *path, const char *build_id)
{
	const struct wanted_file wanted = { build_id, HOLDS_ANYTHING };
	struct debug_search search = files->search;
	AUTO_FREE char *link = string_format("/proc/self/fd/%d", holder->descriptor);
	AUTO_FREE char *own_path = realpath(link, NULL);
	AUTO_FREE char *joined = NULL;

	if (*path != '/' && own_path)
		joined = string_format("%s/%s", dirname(own_path), path);
	search.path = joined ? joined : path;
	return debug_file_find(&files->shared, &search, &wanted) ||
	       fetch(files, &files->shared, &wanted);
}

/* libdw reads and unpacks all of it at once. */
static bool is_modest(const struct elf_file *file)
{
	uint64_t left = MAX_DWARF_BYTES;
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Chdr packed;

	while ((section = elf_nextscn(file->elf, section))) {
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
			continue;
		if (header.sh_size <= left && header.sh_flags & SHF_COMPRESSED &&
		    gelf_getchdr(section, &packed))
			header.sh_size = MAX(header.sh_size, packed.ch_size);
		if (header.sh_size > left)
			return false;
		left -= header.sh_size;
	}
	return true;
}

const char *build_files_open_dwarf(struct build_files *files)
{
	struct found_file *holder = build_files_holder(files, HOLDS_DWARF);
	AUTO_FREE char *build_id = NULL;
	const void *bytes;
	const char *path;
	ssize_t count;

	if (!holder)
		return "no debug file with DWARF was found";
	if (!is_modest(&holder->file))
		return "its debug file unpacks to more than 8 GiB";
	files->dwarf = dwarf_begin_elf(holder->file.elf, DWARF_C_READ, NULL);
	if (!files->dwarf)
		return "its DWARF is damaged, or in a form that this elfutils cannot read";
	count = dwelf_dwarf_gnu_debugaltlink(files->dwarf, &path, &bytes);
	if (!count)
		return NULL;
	/* Left to itself, libdw would take whatever file has that path. */
	build_id = elf_build_id_digits(bytes, MAX(count, 0));
	if (count > 0 && find_shared(files, holder, path, build_id) &&
	    is_modest(&files->shared.file))
		files->shared_dwarf = dwarf_begin_elf(files->shared.file.elf, DWARF_C_READ, NULL);
	if (!files->shared_dwarf)
		return "the .dwz file that its debug file refers to was not found";
	dwarf_setalt(files->dwarf, files->shared_dwarf);
	return NULL;
}
