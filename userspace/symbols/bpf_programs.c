// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/bpf_programs.h"

#include <inttypes.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "host/system.h"
#include "symbols/btf.h"

#define MAX_PER_PROGRAM 256 /* the kernel's own limit */
#define MAX_PER_LISTING 1024
#define MAX_FUNCTIONS	65536
#define MAX_BTF_BYTES	(16 * MIB)

/* The parts of <linux/bpf.h> that are used here, since the oldest systems we build on lack them. */
enum { NEXT_PROGRAM = 11, OPEN_PROGRAM = 13, GET_INFO = 15, OPEN_BTF = 19 };

struct program_info {
	uint64_t unused_0[5];
	uint64_t load_time; /* on CLOCK_BOOTTIME */
	uint64_t unused_48[2];
	char name[16];
	uint64_t unused_80[3];
	uint32_t start_count, size_count;
	uint64_t starts, sizes;
	uint32_t btf, type_bytes;
	uint64_t types;
	uint32_t type_count;
	uint32_t unused_148[8];
	uint32_t tag_count;
	uint64_t tags;
};

struct btf_info {
	uint64_t bytes;
	uint32_t count, id;
};

struct program {
	struct program_info info;
	uint64_t starts[MAX_PER_PROGRAM];
	uint32_t sizes[MAX_PER_PROGRAM];
	struct {
		uint32_t instruction, id;
	} types[MAX_PER_PROGRAM];
	uint64_t tags[MAX_PER_PROGRAM];
};

/* Returns 0 if there is none. */
static uint32_t program_after(uint32_t id)
{
	uint32_t request[2] = { id };

	return syscall(SYS_bpf, NEXT_PROGRAM, request, sizeof(request)) ? 0 : request[1];
}

static bool get_info(int opening, uint32_t id, void *info, uint32_t size)
{
	AUTO_CLOSE int descriptor = (int)syscall(SYS_bpf, opening, &id, sizeof(id));
	struct {
		uint32_t descriptor, size;
		uint64_t info;
	} request = { descriptor, size, (uintptr_t)info };

	return descriptor >= 0 && !syscall(SYS_bpf, GET_INFO, &request, sizeof(request));
}

static bool read_program(uint32_t id, struct program *program)
{
	*program = (struct program){ .info = {
					     .start_count = MAX_PER_PROGRAM,
					     .size_count = MAX_PER_PROGRAM,
					     .type_count = MAX_PER_PROGRAM,
					     .tag_count = MAX_PER_PROGRAM,
					     .type_bytes = sizeof(*program->types),
					     .starts = (uintptr_t)program->starts,
					     .sizes = (uintptr_t)program->sizes,
					     .types = (uintptr_t)program->types,
					     .tags = (uintptr_t)program->tags,
				     } };
	return get_info(OPEN_PROGRAM, id, &program->info, sizeof(program->info));
}

/* Returns it to be freed, or NULL. */
static char *read_type_name(uint32_t btf, uint32_t type)
{
	struct btf_info info = { 0 };
	AUTO_FREE void *bytes = NULL;
	const char *name = NULL;

	if (!get_info(OPEN_BTF, btf, &info, sizeof(info)) || info.count > MAX_BTF_BYTES)
		return NULL;
	bytes = memory_zeroed(info.count, 1);
	info.bytes = (uintptr_t)bytes;
	if (get_info(OPEN_BTF, btf, &info, sizeof(info)))
		name = btf_type_name(cursor_over(bytes, info.count), type);
	return name ? string_copy(name) : NULL;
}

/* Spelled as in /proc/kallsyms. Returns it to be freed, or NULL. */
static char *read_name(const struct bpf_function *function)
{
	AUTO_FREE char *name = NULL;
	struct program program;

	if (!read_program(function->program, &program))
		return NULL;
	if (program.types[function->index].id)
		name = read_type_name(program.info.btf, program.types[function->index].id);
	if (!name)
		name = string_format("%.*s", (int)sizeof(program.info.name), program.info.name);
	return string_format("bpf_prog_%016" PRIx64 "%s%s", be64toh(program.tags[function->index]),
			     *name ? "_" : "", name);
}

static void remove_function(struct bpf_programs *programs, size_t index)
{
	struct bpf_function *function = &programs->functions.items[index];

	free(function->name);
	memmove(function, function + 1, (--programs->functions.count - index) * sizeof(*function));
}

static void add_function(struct bpf_programs *programs, struct bpf_function function)
{
	size_t rank = array_rank(&programs->functions, function.end - 1);
	struct bpf_function *place;

	/* A load is dated before its verification, during which the earlier code may have run. */
	while (rank && programs->functions.items[rank - 1].end > function.start) {
		remove_function(programs, --rank);
		function.since = clock_now();
	}
	array_reserve(&programs->functions, 1);
	place = &programs->functions.items[rank];
	memmove(place + 1, place, (programs->functions.count++ - rank) * sizeof(*place));
	*place = function;
}

static void add_program(struct bpf_programs *programs, uint32_t id)
{
	uint64_t now = clock_now(), asleep = clock_read(CLOCK_BOOTTIME) - now;
	struct program program;

	if (!read_program(id, &program))
		return;
	for (uint32_t i = 0; i < MAX_PER_PROGRAM && program.starts[i] && program.sizes[i]; i++)
		add_function(programs,
			     (struct bpf_function){ .start = program.starts[i],
						    .end = program.starts[i] + program.sizes[i],
						    .since = program.info.load_time -
							     MIN(asleep, program.info.load_time),
						    .program = id,
						    .index = i });
}

static void list_new_programs(struct bpf_programs *programs)
{
	/* Those that have gone are noticed only when their addresses come up. */
	if (programs->functions.count > MAX_FUNCTIONS) {
		bpf_programs_deinit(programs);
		programs->last_listed = 0;
	}
	programs->listed_at = clock_now();
	for (int i = 0; i < MAX_PER_LISTING; i++) {
		uint32_t id = program_after(programs->last_listed);

		if (!id)
			break;
		add_program(programs, id);
		programs->last_listed = id;
	}
}

/* The setting came with Linux 5.1. Where BPF was a preview, merely asking may taint the kernel. */
void bpf_programs_init(struct bpf_programs *programs)
{
	*programs =
		(struct bpf_programs){ .can_ask = system_setting("bpf_stats_enabled", -1) >= 0 };
}

void bpf_programs_deinit(struct bpf_programs *programs)
{
	array_for_each(function, &programs->functions)
		free(function->name);
	array_deinit(&programs->functions);
}

const struct bpf_function *bpf_programs_find(struct bpf_programs *programs, uint64_t address,
					     uint64_t time)
{
	struct bpf_function *function;
	size_t rank;

	if (programs->can_ask && time > programs->listed_at)
		list_new_programs(programs);
	rank = array_rank(&programs->functions, address);
	function = rank ? &programs->functions.items[rank - 1] : NULL;
	if (!function || address >= function->end || time < function->since)
		return NULL;
	if (time <= function->until)
		return function;
	function->until = clock_now();
	if (!function->name)
		function->name = read_name(function);
	if (function->name && program_after(function->program - 1) == function->program)
		return function;
	remove_function(programs, rank - 1);
	return NULL;
}
