// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/binaries.h"

#include "base/clock.h"
#include "base/text.h"
#include "process/mapped_file.h"
#include "process/root.h"

#define MAX_BYTES_HELD (128 * MIB)
#define MAX_BINARIES   20000
#define RETRY_INTERVAL (200 * MILLISECOND)

void binaries_init(struct binaries *binaries)
{
	*binaries = (struct binaries){ .epoch = 1 };
	table_init(&binaries->table, sizeof(struct binary), sizeof(((struct binary *)NULL)->key));
	string_table_init(&binaries->strings);
}

static size_t bytes_of(const struct binary_contents *contents)
{
	/* libelf's and libdw's own structures are the constant. */
	return contents->file.bytes_read + file_names_bytes(&contents->names) + 32 * KIB;
}

static void unload(struct binaries *binaries, struct binary *binary)
{
	struct binary_contents *contents = binary->contents;

	if (!contents)
		return;
	binaries->bytes_held -= bytes_of(contents);
	unwind_table_deinit(&contents->unwind);
	file_names_deinit(&contents->names);
	elf_file_deinit(&contents->file);
	free(contents);
	binary->contents = NULL;
}

static void unload_all(struct binaries *binaries)
{
	for (uint32_t id = 1; id < binaries->table.count; id++)
		unload(binaries, binaries_get(binaries, id));
}

void binaries_deinit(struct binaries *binaries)
{
	unload_all(binaries);
	table_deinit(&binaries->table);
	string_table_deinit(&binaries->strings);
}

void binaries_trim(struct binaries *binaries)
{
	if (binaries->table.count < MAX_BINARIES)
		return;
	unload_all(binaries);
	table_clear(&binaries->table);
	string_table_clear(&binaries->strings);
	binaries->epoch++;
}

static void make_room(struct binaries *binaries)
{
	while (binaries->bytes_held > MAX_BYTES_HELD) {
		struct binary *oldest = NULL;

		for (uint32_t id = 1; id < binaries->table.count; id++) {
			struct binary *binary = binaries_get(binaries, id);

			if (binary->contents && (!oldest || binary->last_use < oldest->last_use))
				oldest = binary;
		}
		if (!oldest)
			break;
		unload(binaries, oldest);
	}
}

/* Old linkers give every library an entry address, which means nothing. */
static bool is_program(const char *path)
{
	const char *name = basename(path);

	return *name != '[' && (!strstr(name, ".so") || text_starts_with(name, "ld-"));
}

static int open_root(const struct viewpoint *viewpoint)
{
	const uint32_t *ancestors = viewpoint->process->lineage.pids;
	int root = root_open(viewpoint->tid);

	for (size_t i = 0; root < 0 && i < LINEAGE_LENGTH && ancestors[i]; i++)
		root = root_open(ancestors[i]);
	return root;
}

static void load(struct binaries *binaries, struct binary *binary, int descriptor,
		 const struct viewpoint *viewpoint)
{
	const char *path = string_table_text(&binaries->strings, binary->key.path);
	AUTO_CLOSE int own_root =
		viewpoint->process->is_past ? dup(binaries->past.root) : open_root(viewpoint);
	AUTO_CLOSE int host_root = root_open(0);
	struct binary_contents *contents = memory_zeroed(1, sizeof(*contents));
	struct elf_file *file = &contents->file;
	AUTO_FREE char *build_id = NULL;

	make_room(binaries);
	if (binary->key.kind == BINARY_VDSO ? !elf_file_init_vdso(file) :
					      !elf_file_init(file, descriptor, binary->key.bytes)) {
		binary->is_unusable = true;
		free(contents);
		return;
	}
	file_names_init(&contents->names, file,
			&(struct debug_search){ path, (int[]){ own_root, host_root }, 2 });
	unwind_table_init(&contents->unwind, file, is_program(path));
	go_table_init(&contents->go, file);
	build_id = elf_file_build_id(file);
	elf_file_release_descriptor(file);

	binary->build_id = string_table_intern(&binaries->strings, build_id);
	binary->contents = contents;
	binary->last_use = ++binaries->uses;
	binaries->bytes_held += bytes_of(contents);
}

static int open_file(const struct binaries *binaries, const struct viewpoint *viewpoint,
		     const struct mapping *mapping, struct stat *status)
{
	int descriptor;

	if (viewpoint->process->is_past)
		return binaries->past.open(binaries->past.context, mapping->file, status);
	descriptor = mapped_file_open(viewpoint->tid, mapping, status);
	return descriptor >= 0 ?
		       descriptor :
		       mapped_file_open_by_lineage(&viewpoint->process->lineage, mapping, status);
}

/* Finds what is mapped, and loads it while its file is open. */
static uint32_t open_binary(struct binaries *binaries, const struct viewpoint *viewpoint,
			    const struct mapping *mapping)
{
	const struct mapped_file *file = mapping->file;
	const char *path = file->path;
	AUTO_CLOSE int descriptor = -1;
	struct binary wanted = { .key.kind = BINARY_MISSING }, *binary;
	struct stat status;
	uint32_t id;

	if (!strcmp(path, "[vdso]") && mapping->start > UINT32_MAX) {
		wanted.key.kind = BINARY_VDSO;
	} else if (mapped_file_is_anonymous(file)) {
		wanted.key.kind = BINARY_ANONYMOUS;
		path = "";
	} else if ((descriptor = open_file(binaries, viewpoint, mapping, &status)) >= 0) {
		wanted.key = (__typeof__(wanted.key)){ status.st_dev,
						       status.st_ino,
						       status.st_size,
						       clock_from_timespec(status.st_mtim),
						       clock_from_timespec(status.st_ctim),
						       BINARY_FILE };
	}
	wanted.key.path = string_table_intern(&binaries->strings, path);
	id = table_intern(&binaries->table, &wanted);
	binary = binaries_get(binaries, id);
	if (!binary->contents && !binary->is_unusable &&
	    (descriptor >= 0 || wanted.key.kind == BINARY_VDSO))
		load(binaries, binary, descriptor, viewpoint);
	return id;
}

uint32_t binaries_identify_anew(struct binaries *binaries, const struct viewpoint *viewpoint,
				const struct mapping *mapping)
{
	mapping->file->cookie = open_binary(binaries, viewpoint, mapping);
	mapping->file->cookie_epoch = binaries->epoch;
	/* A child that has exited may have failed to find what its parent can. */
	mapping->file->cookie_expiry =
		binaries_get(binaries, mapping->file->cookie)->key.kind == BINARY_MISSING ?
			clock_now() + RETRY_INTERVAL :
			UINT64_MAX;
	return mapping->file->cookie;
}

const struct binary_contents *binaries_contents(struct binaries *binaries, uint32_t id,
						const struct viewpoint *viewpoint,
						const struct mapping *mapping)
{
	struct binary *binary = binaries_get(binaries, id);

	if (!binary->contents && !binary->is_unusable &&
	    (binary->key.kind == BINARY_FILE || binary->key.kind == BINARY_VDSO))
		binary = binaries_get(binaries,
				      binaries_identify_anew(binaries, viewpoint, mapping));
	binary->last_use = ++binaries->uses;
	return binary->contents;
}
