/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the files that belong to one build of a binary, and accepts no other build's. */
#ifndef KSAMPLER_SYMBOLS_DEBUG_FILE_H
#define KSAMPLER_SYMBOLS_DEBUG_FILE_H

#include "symbols/elf_file.h"

/* How much one search may read for checksums, which only a binary with no build-id needs. */
#define DEBUG_MAX_CHECKSUM_BYTES (64 * MIB)

/* Where to look for a file's separate debug file. */
struct debug_search {
	const char *path; /* of the file, as its process sees it */
	const int *roots; /* as from root_open, in the order to try them; -1 is passed over */
	size_t root_count;
	bool is_thorough; /* also by likely names, and at the top of each root */
};

enum file_content { HOLDS_CODE, HOLDS_SYMBOLS, HOLDS_DWARF, HOLDS_ANYTHING };

struct wanted_file {
	const char *build_id; /* "" if there is none: then only the original's link can tell */
	enum file_content content;
	struct elf_file *original; /* for its .gnu_debuglink, or NULL */
};

/* A zeroed one is none. */
struct found_file {
	struct elf_file file;
	int descriptor;
};

bool debug_file_holds(const struct elf_file *file, enum file_content content);

/* Tries the usual places. With HOLDS_CODE it finds the binary itself. */
bool debug_file_find(struct found_file *found, const struct debug_search *search,
		     const struct wanted_file *wanted);

/* Takes over the descriptor, which may be -1, and keeps it if its file has the wanted build-id. */
bool debug_file_adopt(struct found_file *found, int descriptor, const struct wanted_file *wanted);
void debug_file_close(struct found_file *found);

/*
 * What to add to the debug file's addresses to get the file's, which prelink may have moved.
 * Fails if their code differs in size.
 */
bool debug_file_shift(const struct elf_file *file, const struct elf_file *debug, uint64_t *shift);

#endif
