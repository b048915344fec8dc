// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/debug_file.h"

#include <limits.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/text.h"
#include "process/root.h"

#define DEBUG_FOLDER "/usr/lib/debug"

struct link {
	const char *name; /* NULL if there is none */
	uint32_t checksum;
	uint64_t bytes_left; /* to read for checksums */
};

typedef ARRAY(char *) path_array;

bool debug_file_holds(const struct elf_file *file, enum file_content content)
{
	switch (content) {
	case HOLDS_CODE:
		return !file->header.e_shnum || elf_file_has_section(file, ".text");
	case HOLDS_SYMBOLS:
		return elf_file_has_section(file, ".symtab");
	case HOLDS_DWARF:
		return elf_file_has_section(file, ".debug_info") ||
		       elf_file_has_section(file, ".zdebug_info");
	default:
		return true;
	}
}

/* A file's name, padding up to a multiple of four bytes, and that file's CRC-32. */
static struct link read_link(struct elf_file *file)
{
	struct link link = { .bytes_left = DEBUG_MAX_CHECKSUM_BYTES };
	GElf_Shdr header;
	Elf_Scn *section = file ? elf_file_section(file, ".gnu_debuglink", &header) : NULL;
	const Elf_Data *data =
		section && header.sh_size <= PATH_MAX ? elf_file_section_data(file, section) : NULL;
	struct cursor cursor = cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);
	const char *name = cursor_string(&cursor);

	if (!name || !*name || strchr(name, '/'))
		return link;
	cursor_take(&cursor, 3 - strlen(name) % 4, 1);
	link.checksum = cursor_u32(&cursor);
	link.name = cursor.failed ? NULL : name;
	return link;
}

static bool has_checksum(const struct found_file *found, struct link *link)
{
	uint64_t size = found->file.file_bytes, done = 0;
	uint32_t checksum = 0;
	uint8_t bytes[32 * KIB];

	if (!link->name || size > link->bytes_left)
		return false;
	link->bytes_left -= size;
	while (done < size) {
		ssize_t count = pread(found->descriptor, bytes, sizeof(bytes), (off_t)done);

		if (count <= 0)
			return false;
		checksum = crc32(checksum, bytes, count);
		done += count;
	}
	return checksum == link->checksum;
}

static bool is_wanted(struct found_file *found, const struct wanted_file *wanted, struct link *link)
{
	AUTO_FREE char *build_id = elf_file_build_id_by_section(&found->file);

	if (!debug_file_holds(&found->file, wanted->content))
		return false;
	return *wanted->build_id ? !strcmp(build_id, wanted->build_id) : has_checksum(found, link);
}

static bool adopt(struct found_file *found, int descriptor, const struct wanted_file *wanted,
		  struct link *link)
{
	struct stat status;

	*found = (struct found_file){ .descriptor = descriptor };
	if (descriptor < 0)
		return false;
	if (!fstat(descriptor, &status) &&
	    elf_file_init(&found->file, descriptor, status.st_size) &&
	    is_wanted(found, wanted, link))
		return true;
	elf_file_deinit(&found->file);
	close(descriptor);
	return false;
}

bool debug_file_adopt(struct found_file *found, int descriptor, const struct wanted_file *wanted)
{
	return adopt(found, descriptor, wanted, &(struct link){ NULL });
}

void debug_file_close(struct found_file *found)
{
	if (found->file.elf)
		close_pointed(&found->descriptor);
	elf_file_deinit(&found->file);
}

static void list_by_build_id(path_array *paths, const struct debug_search *search,
			     const struct wanted_file *wanted)
{
	const char *id = wanted->build_id, *suffix = wanted->content == HOLDS_CODE ? "" : ".debug";

	if (strlen(id) <= 2)
		return;
	array_push(paths, string_format(DEBUG_FOLDER "/.build-id/%.2s/%s%s", id, id + 2, suffix));
	if (wanted->content == HOLDS_CODE)
		array_push(paths, string_format("/usr/lib/.build-id/%.2s/%s", id, id + 2));
	if (search->is_thorough)
		array_push(paths, string_format("/.build-id/%.2s/%s%s", id, id + 2, suffix));
}

static void list_by_name(path_array *paths, const struct debug_search *search, const char *name)
{
	const char *path = search->path;
	int length = (int)(basename(path) - path), usr = strlen("/usr");

	if (*path != '/')
		return;
	array_push(paths, string_format("%.*s%s", length, path, name));
	array_push(paths, string_format("%.*s.debug/%s", length, path, name));
	array_push(paths, string_format(DEBUG_FOLDER "%.*s%s", length, path, name));
	/* A package may know as /lib64 what the kernel calls /usr/lib64. */
	if (text_starts_with(path, "/usr/"))
		array_push(paths,
			   string_format(DEBUG_FOLDER "%.*s%s", length - usr, path + usr, name));
	if (search->is_thorough)
		array_push(paths, string_copy(name));
}

/* With no binary at hand to give the name, these are the likely ones. */
static void list_by_likely_names(path_array *paths, const struct debug_search *search)
{
	AUTO_FREE char *name = string_copy(basename(search->path));
	AUTO_FREE char *debug_name = NULL;

	if (text_ends_with(name, " (deleted)"))
		*strrchr(name, ' ') = '\0';
	debug_name = string_format("%s.debug", name);
	list_by_name(paths, search, name);
	list_by_name(paths, search, debug_name);
}

bool debug_file_find(struct found_file *found, const struct debug_search *search,
		     const struct wanted_file *wanted)
{
	struct link link = read_link(wanted->original);
	path_array paths = { 0 };
	struct stat status;
	bool is_found = false;

	list_by_build_id(&paths, search, wanted);
	if (link.name)
		list_by_name(&paths, search, link.name);
	if (search->is_thorough)
		list_by_likely_names(&paths, search);
	for (size_t i = 0; i < search->root_count; i++)
		array_for_each(path, &paths)
			is_found = is_found ||
				   adopt(found, root_open_file(search->roots[i], *path, &status),
					 wanted, &link);
	array_for_each(path, &paths)
		free(*path);
	array_deinit(&paths);
	return is_found;
}

/* Not by segments: in a program, prelink moves the first one's start and leaves the code. */
bool debug_file_shift(const struct elf_file *file, const struct elf_file *debug, uint64_t *shift)
{
	GElf_Shdr own, other;

	*shift = 0;
	if (!elf_file_section_header(file, ".text", &own) ||
	    !elf_file_section_header(debug, ".text", &other))
		return true;
	*shift = own.sh_addr - other.sh_addr;
	return own.sh_size == other.sh_size;
}
