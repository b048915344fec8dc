/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The files that a perf.data file's processes had mapped, as far as they can be had today. One is
 * taken by its build-id; or with none, only if it seems not to have changed since.
 */
#ifndef KSAMPLER_IMPORT_PAST_FILES_H
#define KSAMPLER_IMPORT_PAST_FILES_H

#include <sys/stat.h>

#include "base/name_list.h"
#include "import/perf_file.h"
#include "process/address_space.h"

enum { ROOT_SYMFS, ROOT_HOST, ROOT_COUNT };

struct past_files {
	const struct perf_file *perf;
	int roots[ROOT_COUNT]; /* as from root_open */
	bool is_this_host;
	bool is_this_kernel;
	name_list missing; /* the first few */
};

/* symfs may be NULL. */
MUST_USE struct error *past_files_init(struct past_files *files, const struct perf_file *perf,
				       const char *symfs);
void past_files_deinit(struct past_files *files);

/* All three return a descriptor of a regular file and fill in status; or return -1. */

/* A file with INODE_BUILD_ID has its build-id, among the header's strings, as its generation. */
int past_files_open(void *files, const struct mapped_file *file, struct stat *status);

/* From perf's own cache, which perf archive also carries. kind is "elf", "vdso" or "kallsyms". */
int past_files_open_cached(const char *build_id, const char *kind, struct stat *status);
int past_files_open_perf_map(const struct past_files *files, uint32_t pid, struct stat *status);

/* For the identity of a file whose record has no inode: 0 would mean anonymous memory. */
#define INODE_UNKNOWN  UINT64_MAX
#define INODE_BUILD_ID (UINT64_MAX - 1)

/* For a vDSO that is not this kernel's. */
#define OTHER_VDSO "/[vdso]"

#endif
