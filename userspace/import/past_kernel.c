// SPDX-License-Identifier: GPL-2.0-or-later
#include "import/past_kernel.h"

#include <inttypes.h>

#include "base/text.h"

#define CORE_PATH "[kernel.kallsyms]"
/* A module's first function may have padding before it. */
#define MAX_PADDING 64

void past_kernel_init(struct past_kernel *kernel, struct profile *profile)
{
	*kernel = (struct past_kernel){ .anchor = NULL };
	kernel_sites_init(&kernel->sites, profile);
	kernel->sites.is_past = true;
}

void past_kernel_deinit(struct past_kernel *kernel)
{
	kernel_sites_deinit(&kernel->sites);
	free(kernel->anchor);
	array_deinit(&kernel->modules);
	array_deinit(&kernel->addresses);
}

/* A module's path is "[nf_nat]" or "/lib/modules/.../nf-nat.ko.xz". */
void past_kernel_map(struct past_kernel *kernel, const struct mapping_report *mapping)
{
	const char *name = basename(mapping->path);
	AUTO_FREE char *line = NULL;

	if (text_starts_with(mapping->path, CORE_PATH)) {
		free(kernel->anchor);
		kernel->anchor = string_copy(mapping->path + strlen(CORE_PATH));
		kernel->anchor_address = mapping->offset;
		return;
	}
	name += *name == '[';
	line = string_format("%.*s %" PRIu64 " 0 x Live 0x%" PRIx64 "\n",
			     (int)strcspn(name, ".] \n"), name, mapping->end - mapping->start,
			     mapping->start);
	for (char *dash = line; (dash = strchr(dash, '-'));)
		*dash = '_';
	bytes_append(&kernel->modules, line, strlen(line));
}

static uint64_t address_of(const struct kernel_symbols *table, const char *name)
{
	array_for_each(symbol, &table->symbols)
		if (symbol->part == KERNEL_CORE &&
		    !strcmp((const char *)table->names.items + symbol->name, name))
			return symbol->start;
	return 0;
}

/* Modules are loaded somewhere else each time, so their names hold only if they have stayed. */
static void drop_moved_modules(struct kernel_symbols *table)
{
	AUTO_FREE bool *is_seen = memory_zeroed(table->parts.count, sizeof(bool));

	array_for_each(symbol, &table->symbols) {
		struct kernel_part *part = &table->parts.items[symbol->part];

		if (symbol->part == KERNEL_CORE || !symbol->name || is_seen[symbol->part])
			continue;
		is_seen[symbol->part] = true;
		if (symbol->start - part->start > MAX_PADDING)
			part->end = 0;
	}
}

static bool read_names(struct past_kernel *kernel, FILE *kallsyms, bool may_have_moved)
{
	struct kernel_symbols *table = &kernel->sites.symbols;
	AUTO_FCLOSE FILE *modules = kernel->modules.count ? fmemopen(kernel->modules.items,
								     kernel->modules.count, "r") :
							    NULL;
	uint64_t anchor;

	kernel_symbols_read_parts(table, modules);
	kernel_symbols_read_lines(table, kallsyms, SIZE_MAX);
	anchor = address_of(table, kernel->anchor);
	kernel->shift = anchor - kernel->anchor_address;
	if (anchor && (may_have_moved || !kernel->shift)) {
		drop_moved_modules(table);
		return true;
	}
	kernel_symbols_deinit(table);
	return false;
}

void past_kernel_load(struct past_kernel *kernel, const struct past_files *files, FILE *kallsyms)
{
	const struct perf_header_facts *header = &files->perf->header;
	bool is_described = *facts_text(header->facts, FACT_KERNEL);
	AUTO_FCLOSE FILE *running = NULL, *cached = NULL;
	struct stat status;
	int descriptor;

	if (kernel->is_loaded)
		return;
	kernel->is_loaded = true;
	if (!kernel->anchor || !*kernel->anchor || !kernel->anchor_address)
		return;
	if (kallsyms) {
		read_names(kernel, kallsyms, true);
		return;
	}
	if (files->is_this_kernel || !is_described)
		running = fopen("/proc/kallsyms", "re");
	if (running && read_names(kernel, running, is_described))
		return;
	descriptor = past_files_open_cached(perf_header_build_id(header, CORE_PATH), "kallsyms",
					    &status);
	if (descriptor >= 0)
		read_names(kernel, cached = memory_require(fdopen(descriptor, "r")), true);
}

unsigned int past_kernel_name(struct past_kernel *kernel, const uint64_t *addresses, size_t count,
			      id_array *frames)
{
	const struct kernel_symbols *table = &kernel->sites.symbols;

	kernel->addresses.count = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t address = addresses[i];

		if (table->symbols.count && kernel_symbols_is_core(table, address + kernel->shift))
			address += kernel->shift;
		else if (table->symbols.count && kernel_symbols_is_core(table, address))
			address = UINT64_MAX;
		array_push(&kernel->addresses, address);
	}
	return kernel_sites_name(&kernel->sites, kernel->addresses.items, count, 0, frames);
}
