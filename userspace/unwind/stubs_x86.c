// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/stubs_x86.h"

#include "base/cursor.h"
#include "unwind/instruction_x86.h"

#define MAX_INIT_BYTES	     64
#define MAX_DESTRUCTOR_BYTES 80
#define PLT_ENTRY_BYTES	     16
#define JUMP_BYTES	     6 /* also those of a push from memory */
#define PUSH_BYTES	     5
#define ENDBR_BYTES	     4
#define GROW		     "\x48\x83\xec\x08"	    /* sub $8, %rsp */
#define SHRINK		     "\x48\x83\xc4\x08\xc3" /* add $8, %rsp; ret */

static struct stub_section find_section(struct elf_file *file, const char *name)
{
	GElf_Shdr header;

	if (!elf_file_section(file, name, &header))
		return (struct stub_section){ 0 };
	return (struct stub_section){ header.sh_addr, header.sh_size };
}

static const Elf_Data *read_small(struct elf_file *file, const char *name, size_t max_bytes)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, name, &header);

	return section && header.sh_size <= max_bytes ? elf_file_section_data(file, section) : NULL;
}

static struct stub_section find_init(struct elf_file *file, const char *name)
{
	const Elf_Data *data = read_small(file, name, MAX_INIT_BYTES);
	const char *code = data ? data->d_buf : NULL;
	const char *grow = code ? memmem(code, data->d_size, GROW, strlen(GROW)) : NULL;
	struct stub_section section = find_section(file, name);

	if (!grow || grow - code > ENDBR_BYTES || data->d_size < strlen(SHRINK) ||
	    memcmp(code + data->d_size - strlen(SHRINK), SHRINK, strlen(SHRINK)) != 0)
		return (struct stub_section){ 0 };
	section.push = grow - code + strlen(GROW);
	return section;
}

static uint64_t first_pointer(struct elf_file *file, const char *name)
{
	const Elf_Data *data = read_small(file, name, 64 * KIB);
	struct cursor cursor = cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);

	return cursor_u64(&cursor);
}

/* Only the classic table is known: it begins by pushing from memory. Retpolines differ. */
static struct stub_section find_plt(struct elf_file *file, bool has_second_table)
{
	const Elf_Data *data = read_small(file, ".plt", 4 * MIB);
	struct stub_section section = find_section(file, ".plt");

	if (!data || data->d_size / PLT_ENTRY_BYTES < 2 ||
	    memcmp(data->d_buf, "\xff\x35", 2) != 0 ||
	    ((const uint8_t *)data->d_buf)[PLT_ENTRY_BYTES +
					   (has_second_table ? ENDBR_BYTES : JUMP_BYTES)] != 0x68)
		return (struct stub_section){ 0 };
	section.push = (has_second_table ? ENDBR_BYTES : JUMP_BYTES) + PUSH_BYTES;
	return section;
}

static const Elf_Data *read_code(struct elf_file *file, uint64_t address, uint64_t most_bytes)
{
	array_for_each(segment, &file->segments) {
		uint64_t within = address - segment->p_vaddr;
		GElf_Phdr part = { .p_offset = segment->p_offset + within,
				   .p_filesz = MIN(segment->p_filesz - within, most_bytes) };

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    within < segment->p_filesz)
			return elf_file_segment_data(file, &part, ELF_T_BYTE);
	}
	return NULL;
}

static bool leaves_frame_alone(struct instruction instruction)
{
	if (instruction.operation == DO_SET || instruction.operation == DO_LOAD)
		return instruction.subject != REGISTER_SP && instruction.subject != REGISTER_BP;
	return instruction.operation == DO_OTHER || instruction.operation == DO_CALL ||
	       instruction.operation == DO_BRANCH;
}

/* It writes a flag, so a forked child's exit copies a page here for each of its libraries. */
static struct stub_destructor find_destructor(struct elf_file *file, uint64_t start)
{
	const Elf_Data *data = start ? read_code(file, start, MAX_DESTRUCTOR_BYTES) : NULL;
	struct stub_destructor found = { .code.start = start };

	for (uint64_t at = 0; data && at < data->d_size;) {
		struct instruction next =
			instruction_decode((const uint8_t *)data->d_buf + at, data->d_size - at);
		bool is_bp = next.subject == REGISTER_BP;

		at += next.length;
		if (next.operation == DO_PUSH && is_bp && !found.code.push) {
			found.code.push = at;
		} else if (next.operation == DO_SET && is_bp && next.other == REGISTER_SP &&
			   !next.number && found.code.push && !found.framed) {
			found.framed = at;
		} else if (next.operation == DO_POP && is_bp && found.framed && !found.popped) {
			found.popped = at;
		} else if (next.operation == DO_RETURN && found.popped) {
			found.code.bytes = at;
			break;
		} else if (!leaves_frame_alone(next)) {
			break;
		}
	}
	return found;
}

void stubs_init(struct stubs *stubs, struct elf_file *file)
{
	memset(stubs, 0, sizeof(*stubs));
	if (file->header.e_machine != EM_X86_64)
		return;
	stubs->init = find_init(file, ".init");
	stubs->fini = find_init(file, ".fini");
	stubs->plain_plts[0] = find_section(file, ".plt.sec");
	stubs->plain_plts[1] = find_section(file, ".plt.got");
	stubs->plt = find_plt(file, stubs->plain_plts[0].bytes);
	stubs->entries[0] = first_pointer(file, ".init_array");
	stubs->entries[1] = first_pointer(file, ".fini_array");
	stubs->destructor = find_destructor(file, stubs->entries[1]);
}

static bool holds(const struct stub_section *section, uint64_t address)
{
	return address - section->start < section->bytes;
}

/* Returns the CFA's distance from sp, or 0. */
static int32_t cfa_offset(const struct stubs *stubs, uint64_t address, uint64_t *function_start)
{
	const struct stub_section *section =
		holds(&stubs->init, address) ? &stubs->init : &stubs->fini;
	uint64_t offset = address - section->start;

	if (holds(section, address)) {
		*function_start = section->start;
		return offset < section->push || offset == section->bytes - 1 ? 8 : 16;
	}
	if (holds(&stubs->plt, address)) {
		offset = address - stubs->plt.start;
		*function_start = address - offset % PLT_ENTRY_BYTES;
		if (offset < PLT_ENTRY_BYTES)
			return offset < JUMP_BYTES ? 16 : 24;
		return offset % PLT_ENTRY_BYTES < stubs->plt.push ? 8 : 16;
	}
	return holds(&stubs->plain_plts[0], address) || holds(&stubs->plain_plts[1], address) ||
			       address == stubs->entries[0] || address == stubs->entries[1] ?
		       8 :
		       0;
}

bool stubs_rule(const struct stubs *stubs, uint64_t address, struct rule *rule,
		uint64_t *function_start)
{
	const struct stub_destructor *destructor = &stubs->destructor;
	uint64_t offset = address - destructor->code.start;

	*rule = (struct rule){ .kind = RULE_OFFSETS, .base = REGISTER_SP, .offset = 8 };
	if (!holds(&destructor->code, address)) {
		rule->offset = cfa_offset(stubs, address, function_start);
		return rule->offset;
	}
	*function_start = destructor->code.start;
	if (offset >= destructor->code.push && offset < destructor->popped)
		*rule = rule_of_pushed_bp(offset < destructor->framed ? REGISTER_SP : REGISTER_BP);
	return true;
}
