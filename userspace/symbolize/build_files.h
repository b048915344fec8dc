/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files that can be had today for one build-id. */
#ifndef KSAMPLER_SYMBOLIZE_BUILD_FILES_H
#define KSAMPLER_SYMBOLIZE_BUILD_FILES_H

#include <elfutils/libdw.h>

#include "symbolize/debuginfod.h"
#include "symbols/debug_file.h"

struct build_files {
	struct debug_search search;
	const char *build_id;
	struct debuginfod *debuginfod; /* or NULL */
	int fetch_failure;	       /* the errno of the last download that failed */

	struct found_file binary; /* each of the three may be none */
	struct found_file debug;
	struct found_file shared; /* what dwz took out of the debug file */
	Dwarf *dwarf;
	Dwarf *shared_dwarf;
};

/* Looks on disk. The caller has set the first three members, and zeroed the rest. */
void build_files_find(struct build_files *files, bool wants_dwarf);
void build_files_deinit(struct build_files *files);

/* Asks debuginfod, if there is one, unless a file with that content is at hand. */
bool build_files_fetch(struct build_files *files, enum file_content content);

/* Returns the file that has this content, or NULL. */
struct found_file *build_files_holder(struct build_files *files, enum file_content content);

/* Sets files->dwarf and returns NULL, or returns why it cannot. */
const char *build_files_open_dwarf(struct build_files *files);

#endif
