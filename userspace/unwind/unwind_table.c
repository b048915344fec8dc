// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/unwind_table.h"

#include <dwarf.h>

#include "base/cursor.h"

#define MAX_OPERATIONS 256
/* The most code that a program's entry, or the middle of clone(), has with no row. */
#define ENTRY_BYTES	128
#define CLONE_GAP_BYTES 16

static void find_index(struct unwind_table *table, struct elf_file *file)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
	const Elf_Data *data = elf_file_segment_data(file, segment, ELF_T_BYTE);
	struct cursor cursor;
	uint32_t count;

	if (!data || data->d_size < sizeof(usual) || memcmp(data->d_buf, usual, sizeof(usual)) != 0)
		return;
	cursor = cursor_over(data->d_buf, data->d_size);
	cursor_take(&cursor, 2, sizeof(uint32_t));
	count = cursor_u32(&cursor);
	table->index = cursor_take(&cursor, count, 2 * sizeof(int32_t));
	table->index_count = table->index ? count : 0;
	table->index_base = segment->p_vaddr;
}

void unwind_table_init(struct unwind_table *table, struct elf_file *file, bool is_program)
{
	GElf_Shdr section;
	/* With no section to go by, libdw reads from the table to the end of the file. */
	uint64_t bytes =
		elf_file_section(file, ".eh_frame", &section) ? section.sh_size : file->file_bytes;

	*table = (struct unwind_table){
		.entry = is_program ? file->header.e_entry : 0,
		.is_32bit = file->header.e_machine == EM_386,
	};
	find_index(table, file);
	if (bytes <= ELF_MAX_PART_BYTES && (table->cfi = dwarf_getcfi_elf(file->elf)))
		file->bytes_read += bytes;
}

void unwind_table_deinit(struct unwind_table *table)
{
	if (table->cfi)
		dwarf_cfi_end(table->cfi);
}

static uint64_t indexed_start(const struct unwind_table *table, size_t position)
{
	int32_t offset;

	memcpy(&offset, table->index + position * 2 * sizeof(offset), sizeof(offset));
	return table->index_base + offset;
}

/* How many functions start at or before the address. */
static size_t index_rank(const struct unwind_table *table, uint64_t address)
{
	size_t low = 0, high = table->index_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (indexed_start(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* One row, as libdw gives it. */
struct row {
	struct expression cfa;
	struct expression registers[REGISTER_COUNT];
	Dwarf_Op plain_cfa;
	Dwarf_Op scratch[REGISTER_COUNT][3];
	bool is_signal_frame;
	bool is_root;
};

static bool read_row(const struct unwind_table *table, uint64_t address, struct row *row)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *operations;

	if (!table->cfi || dwarf_cfi_addrframe(table->cfi, address, &frame))
		return false;
	if (table->is_32bit) {
		size_t count;

		row->is_root =
			!dwarf_frame_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL),
					      row->scratch[0], &operations, &count) &&
			!count && operations;
		return true;
	}
	if (dwarf_frame_info(frame, NULL, NULL, &row->is_signal_frame) != REGISTER_IP ||
	    dwarf_frame_cfa(frame, &operations, &row->cfa.count))
		return false;
	/* A plain CFA rule lies within the frame, which is about to go. */
	row->cfa.operations = operations;
	if (row->cfa.count == 1)
		row->cfa.operations = memcpy(&row->plain_cfa, operations, sizeof(*operations));

	for (int number = 0; number < REGISTER_COUNT; number++) {
		if (dwarf_frame_register(frame, number, row->scratch[number], &operations,
					 &row->registers[number].count))
			return false;
		row->registers[number].operations = operations;
	}
	/* No operations mean "undefined" if they have an address, and "same value" if not. */
	row->is_root = !row->registers[REGISTER_IP].count && row->registers[REGISTER_IP].operations;
	return true;
}

/* Whether the register is saved at CFA + 8 * words, for some words other than 0. */
static bool is_saved_at(struct expression expression, int16_t *words)
{
	int64_t offset;

	if (expression.count != 2 || expression.operations[0].atom != DW_OP_call_frame_cfa ||
	    expression.operations[1].atom != DW_OP_plus_uconst)
		return false;
	offset = (int64_t)expression.operations[1].number;
	*words = (int16_t)(offset / 8);
	return offset && *words * INT64_C(8) == offset;
}

static bool is_the_cfa(struct expression expression)
{
	return !expression.count ||
	       (expression.count == 2 && expression.operations[0].atom == DW_OP_call_frame_cfa &&
		expression.operations[1].atom == DW_OP_stack_value);
}

static bool reduce_to_offsets(const struct row *row, struct rule *rule)
{
	static const uint8_t preserved[] = PRESERVED_LIST;
	const Dwarf_Op *cfa = row->cfa.operations;
	int16_t return_words;

	if (row->cfa.count != 1 || cfa->atom != DW_OP_bregx || cfa->number >= REGISTER_COUNT ||
	    (int64_t)cfa->number2 != (int32_t)cfa->number2 ||
	    !is_the_cfa(row->registers[REGISTER_SP]) ||
	    !is_saved_at(row->registers[REGISTER_IP], &return_words) || return_words != -1)
		return false;
	rule->base = cfa->number;
	rule->offset = (int32_t)cfa->number2;
	for (size_t i = 0; i < PRESERVED_COUNT; i++) {
		struct expression expression = row->registers[preserved[i]];

		if (expression.count && !is_saved_at(expression, &rule->saved[i]))
			return false;
	}
	return true;
}

static struct expression copy_expression(struct expression from, Dwarf_Op **room)
{
	struct expression copy = { *room, from.count };

	if (from.count)
		*room = mempcpy(*room, from.operations, from.count * sizeof(Dwarf_Op));
	return copy;
}

static struct expression_rule *copy_expressions(const struct row *row)
{
	size_t count = row->cfa.count;
	struct expression_rule *copy;
	Dwarf_Op *room;

	for (size_t i = 0; i < REGISTER_COUNT; i++)
		count += row->registers[i].count;
	if (count > MAX_OPERATIONS)
		return NULL;
	copy = memory_zeroed(1, sizeof(*copy) + count * sizeof(Dwarf_Op));
	room = copy->operations;
	copy->cfa = copy_expression(row->cfa, &room);
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		copy->registers[i] = copy_expression(row->registers[i], &room);
	return copy;
}

static struct rule reduce(const struct unwind_table *table, const struct row *row)
{
	struct rule rule = { .kind = RULE_OFFSETS };

	if (row->is_root)
		return (struct rule){ .kind = RULE_ROOT };
	if (table->is_32bit)
		return (struct rule){ .kind = RULE_GUESS };
	if (!reduce_to_offsets(row, &rule)) {
		rule.expressions = copy_expressions(row);
		rule.kind = rule.expressions ? RULE_EXPRESSIONS : RULE_NO_INFO;
	}
	rule.is_signal_frame = row->is_signal_frame;
	return rule;
}

/*
 * glibc ends clone's table before the system call, since no row is right for both of the threads
 * that return from it. A few bytes later a new table begins, for the child, with no caller.
 */
static bool is_within_clone(const struct unwind_table *table, uint64_t address, size_t rank)
{
	uint64_t next = rank && rank < table->index_count ? indexed_start(table, rank) : 0;
	struct row row;

	return !table->is_32bit && next - address <= CLONE_GAP_BYTES && next != table->entry &&
	       read_row(table, next, &row) && row.is_root &&
	       read_row(table, next - CLONE_GAP_BYTES, &row) && !row.is_root;
}

struct rule unwind_table_rule(const struct unwind_table *table, uint64_t address,
			      uint64_t *function_start)
{
	size_t rank = index_rank(table, address);
	uint64_t nearest = rank ? indexed_start(table, rank - 1) : address;
	struct row row;

	*function_start = nearest;
	if (read_row(table, address, &row))
		return reduce(table, &row);
	if (is_within_clone(table, address, rank))
		return (struct rule){ .kind = RULE_CLONE, .base = REGISTER_SP, .offset = 8 };

	/* The dynamic loader's entry has no row to say that it is a root. */
	if (table->entry && address - table->entry < ENTRY_BYTES &&
	    (!rank || nearest < table->entry)) {
		*function_start = table->entry;
		return (struct rule){ .kind = RULE_ROOT };
	}
	*function_start = address;
	return (struct rule){ .kind = table->is_32bit ? RULE_GUESS : RULE_NO_INFO };
}
