// SPDX-License-Identifier: GPL-2.0-or-later
/* Symbols, kernel symbols and demangling. */
#include "base/text.h"
#include "symbols/btf.h"
#include "symbols/demangle.h"
#include "symbols/kernel_symbols.h"
#include "symbols/symbol_table.h"
#include "unit.h"

static void expect_demangled(const char *name, const char *expected)
{
	AUTO_FREE char *result = demangle(name);

	assert_string_equal(result, expected);
}

static void names_read_as_programmers_write_them(void **state)
{
	expect_demangled("main", "main");
	expect_demangled("memcpy@@GLIBC_2.14", "memcpy");
	expect_demangled("_ZN5store5TableIiE6insertERKi", "store::Table<int>::insert");
	expect_demangled("_ZN5store5flushEv.cold", "store::flush");
	expect_demangled("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
	expect_demangled("_RNvNtCs1234_5cargo4util5parse", "cargo::util::parse");
	expect_demangled("_Znot_mangled", "_Znot_mangled");
}

static void a_name_that_expands_without_end_is_cut(void **state)
{
	char name[1024] = "_Z1fI1pIiiE", *end = name + strlen(name);
	AUTO_FREE char *result = NULL;

	/* Each argument is a pair of the one before. */
	for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
		end += sprintf(end, "S0_IS%c_S%c_E", *last, *last);
	stpcpy(end, "Evv");
	result = demangle(name);
	assert_int_equal(strlen(result), DEMANGLE_MAX_BYTES);
	assert_true(text_starts_with(result, "f<p<int, int>") && text_ends_with(result, "..."));
}

static const char *name_at(const struct symbol_table *table, uint64_t address, uint64_t function)
{
	const struct symbol *symbol = symbol_table_find(table, address, function);

	return symbol ? symbol->name : "";
}

static void an_address_never_takes_its_neighbours_name(void **state)
{
	static const struct symbol symbols[] = {
		{ 0x100, "__libc_read", 0x20 }, { 0x100, "read", 0x20 },
		{ 0x100, "rd", 0x20, true },	{ 0x200, "assembly", 0 },
		{ 0x300, "outer", 0x100 },	{ 0x310, "inner", 0x10 },
	};
	struct symbol_table table = { .symbols.count = 0 };

	for (size_t i = COUNT_OF(symbols); i-- > 0;)
		array_push(&table.symbols, symbols[i]);
	symbol_table_finish(&table);
	assert_string_equal(name_at(&table, 0xff, 0xff), "");
	assert_string_equal(name_at(&table, 0x11f, 0x100), "read");
	assert_string_equal(name_at(&table, 0x120, 0x120), "");
	assert_string_equal(name_at(&table, 0x208, 0x200), "assembly");
	assert_string_equal(name_at(&table, 0x248, 0x240), "");
	assert_string_equal(name_at(&table, 0x318, 0x300), "inner");
	assert_string_equal(name_at(&table, 0x330, 0x300), "outer");
	symbol_table_deinit(&table);
}

static void read_kernel(struct kernel_symbols *table, const char *kallsyms, const char *modules)
{
	AUTO_FCLOSE FILE *symbols_file = fmemopen((void *)kallsyms, strlen(kallsyms), "r");
	AUTO_FCLOSE FILE *modules_file = fmemopen((void *)modules, strlen(modules), "r");

	memset(table, 0, sizeof(*table));
	kernel_symbols_read_parts(table, modules_file);
	while (!kernel_symbols_read_lines(table, symbols_file, 2))
		continue;
}

static void expect_kernel(const struct kernel_symbols *table, uint64_t address, const char *part,
			  const char *name, uint64_t offset)
{
	struct kernel_place place = kernel_symbols_find(table, address);

	assert_string_equal(place.part, part);
	assert_string_equal(place.name ? place.name : "", name);
	assert_int_equal(place.offset, offset);
}

static void kernel_names_stay_within_their_module(void **state)
{
	struct kernel_symbols table;

	read_kernel(&table,
		    "0000000000000000 A fixed_percpu_data\n"
		    "ffffffff81000000 T _stext\n"
		    "ffffffff81000000 T startup_64\n"
		    "ffffffff81000100 T __sched_text_start\n"
		    "ffffffff81000100 T schedule\n"
		    "ffffffff81000200 T _etext\n"
		    "ffffffffc0000800 d xfs_table\t[xfs]\n"
		    "ffffffffc0000000 t xfs_read\t[xfs]\n"
		    "ffffffffc0008000 t nf_hook\t[nf]\n",
		    "xfs 4096 1 - Live 0xffffffffc0000000\nnf 65536 0 xfs, Live 0xffffffffc0008000 "
		    "(OE)\n");
	expect_kernel(&table, 0xffffffff81000010, "[kernel]", "startup_64", 0x10);
	expect_kernel(&table, 0xffffffff810001ff, "[kernel]", "schedule", 0x1ff);
	expect_kernel(&table, 0xffffffff81000200, "[kernel]", "", 0);
	expect_kernel(&table, 0xffffffffc0000010, "[xfs]", "xfs_read", 0x10);
	expect_kernel(&table, 0xffffffffc0000810, "[xfs]", "", 0x810);
	expect_kernel(&table, 0xffffffffc0008010, "[nf]", "nf_hook", 0x10);
	expect_kernel(&table, 0xffffffffc0009000, "[kernel]", "", 0);
	kernel_symbols_deinit(&table);
}

static void hidden_addresses_give_no_names(void **state)
{
	struct kernel_symbols table;

	read_kernel(&table, "0000000000000000 T _stext\n0000000000000000 T schedule\n",
		    "xfs 4096 1 - Live 0x0000000000000000\n");
	assert_int_equal(table.symbols.count, 0);
	expect_kernel(&table, 0xffffffff81000010, "[kernel]", "", 0);
	kernel_symbols_deinit(&table);
}

static void btf_names_are_found_past_types_of_every_size(void **state)
{
	static const struct {
		uint32_t header[6], integer[4], structure[9], prototype[5], function[3];
		char strings[12];
	} btf = { { 0x1eb9f, 24, 0, 84, 84, 12 },
		  { 1, 1 << 24 },
		  { 0, 4 << 24 | 2 },
		  { 0, 13 << 24 | 1 },
		  { 5, 12 << 24 },
		  "\0int\0filter" };

	assert_string_equal(btf_type_name(cursor_over(&btf, sizeof(btf)), 1), "int");
	assert_string_equal(btf_type_name(cursor_over(&btf, sizeof(btf)), 4), "filter");
	assert_null(btf_type_name(cursor_over(&btf, sizeof(btf)), 5));
	for (size_t size = 0; size < sizeof(btf); size++)
		assert_null(btf_type_name(cursor_over(&btf, size), 4));
}

RUN_TESTS(TEST(btf_names_are_found_past_types_of_every_size),
	  TEST(names_read_as_programmers_write_them), TEST(a_name_that_expands_without_end_is_cut),
	  TEST(an_address_never_takes_its_neighbours_name),
	  TEST(kernel_names_stay_within_their_module), TEST(hidden_addresses_give_no_names))
