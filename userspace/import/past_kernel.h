/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names for the kernel that a perf.data file was recorded on, wherever that was loaded. */
#ifndef KSAMPLER_IMPORT_PAST_KERNEL_H
#define KSAMPLER_IMPORT_PAST_KERNEL_H

#include "import/past_files.h"
#include "record/kernel_sites.h"

struct past_kernel {
	struct kernel_sites sites;
	char *anchor; /* the name of a symbol, and where it then was */
	uint64_t anchor_address;
	byte_array modules; /* as /proc/modules would have listed them */
	bool is_loaded;
	uint64_t shift; /* from then to the table */
	ARRAY(uint64_t) addresses;
};

void past_kernel_init(struct past_kernel *kernel, struct profile *profile);
void past_kernel_deinit(struct past_kernel *kernel);

/* For the mappings of the kernel and its modules, which come before the samples. */
void past_kernel_map(struct past_kernel *kernel, const struct mapping_report *mapping);

/* Reads the names, the first time. kallsyms is a file that the user has named, or NULL. */
void past_kernel_load(struct past_kernel *kernel, const struct past_files *files, FILE *kallsyms);

/* As kernel_sites_name. */
unsigned int past_kernel_name(struct past_kernel *kernel, const uint64_t *addresses, size_t count,
			      id_array *frames);

#endif
