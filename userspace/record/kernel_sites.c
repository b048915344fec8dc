// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/kernel_sites.h"

#include <fnmatch.h>

#include "symbols/demangle.h"

struct kernel_site {
	uint64_t address;
	uint32_t frame;
	uint32_t roles;
};

static const struct {
	const char *pattern;
	enum kernel_role role;
} roles[] = {
	{ "do_idle", ROLE_IDLE },
	{ "cpu_startup_entry", ROLE_IDLE },
	{ "__do_softirq", ROLE_SOFTIRQ },
	{ "handle_softirqs*", ROLE_SOFTIRQ },
	{ "bprm_execve*", ROLE_NO_USER_SIDE },
	{ "do_execve*", ROLE_NO_USER_SIDE },
	{ "__do_execve_file*", ROLE_NO_USER_SIDE },
	{ "do_exit", ROLE_NO_USER_SIDE },
	{ "system_call*", ROLE_STALE_SP },
	{ "ret_from_sys_call", ROLE_STALE_SP },
	{ "sysret_*", ROLE_STALE_SP },
	{ "auditsys", ROLE_STALE_SP },
	{ "asm_exc_*", ROLE_INTERRUPT },
	{ "asm_sysvec_*", ROLE_INTERRUPT },
	{ "asm_common_interrupt", ROLE_INTERRUPT },
	{ "ret_from_intr", ROLE_INTERRUPT },
	{ "apic_timer_interrupt", ROLE_INTERRUPT },
	{ "page_fault", ROLE_INTERRUPT },
	{ "async_page_fault", ROLE_INTERRUPT },
	{ "__x86_*_thunk*", ROLE_CUT },
	{ "srso_*", ROLE_CUT },
};

void kernel_sites_init(struct kernel_sites *sites, struct profile *profile)
{
	*sites = (struct kernel_sites){ .profile = profile };
	table_init(&sites->sites, sizeof(struct kernel_site), sizeof(uint64_t));
}

void kernel_sites_deinit(struct kernel_sites *sites)
{
	kernel_symbols_deinit(&sites->symbols);
	table_deinit(&sites->sites);
}

bool kernel_sites_load(struct kernel_sites *sites)
{
	AUTO_FCLOSE FILE *kallsyms = fopen("/proc/kallsyms", "re");
	AUTO_FCLOSE FILE *modules = fopen("/proc/modules", "re");

	kernel_symbols_read(&sites->symbols, kallsyms, modules);
	return sites->symbols.symbols.count;
}

void kernel_sites_forget(struct kernel_sites *sites)
{
	table_clear(&sites->sites);
}

static void describe(struct kernel_sites *sites, struct kernel_site *site)
{
	struct profile *profile = sites->profile;
	struct kernel_place place = kernel_symbols_find(&sites->symbols, site->address);
	struct object object = { .path = string_table_intern(&profile->strings, place.part),
				 .kind = OBJECT_KERNEL };
	struct frame frame = { place.offset, place.function,
			       table_intern(&profile->objects, &object) };

	if (place.name) {
		AUTO_FREE char *name = demangle(place.name);

		frame.name = string_table_intern(&profile->strings, name);
		for (size_t i = 0; i < COUNT_OF(roles); i++)
			if (*roles[i].pattern == *name && !fnmatch(roles[i].pattern, name, 0))
				site->roles |= roles[i].role;
	}
	site->frame = table_intern(&profile->frames, &frame);
}

unsigned int kernel_sites_name(struct kernel_sites *sites, const uint64_t *addresses, size_t count,
			       id_array *frames)
{
	unsigned int all_roles = 0;
	bool is_return_address = false;

	for (size_t i = 0; i < count; i++) {
		uint64_t address = addresses[i] - is_return_address;
		struct kernel_site *site =
			table_row(&sites->sites, table_intern(&sites->sites, &address));

		if (!site->frame)
			describe(sites, site);
		all_roles = (all_roles & ~ROLE_CUT) | site->roles;
		is_return_address = !(site->roles & ROLE_INTERRUPT);
		/* With no names at all, one "[kernel]" says as much as twenty. */
		if (!i || sites->symbols.symbols.count)
			array_push(frames, site->frame);
	}
	return all_roles;
}
