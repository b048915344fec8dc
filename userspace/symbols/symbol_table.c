// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/symbol_table.h"

/* Assembly may have labels and small functions within a larger one. */
#define MAX_NESTED 16

static bool is_code(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
	       symbol->st_size <= UINT32_MAX;
}

static void read_section(struct symbol_table *table, struct elf_file *file, Elf_Scn *section,
			 const GElf_Shdr *header)
{
	Elf_Data *symbols = elf_file_section_data(file, section);
	const Elf_Data *strings =
		elf_file_section_data(file, elf_getscn(file->elf, header->sh_link));
	const char *names = strings ? strings->d_buf : NULL;
	GElf_Sym symbol;

	if (!symbols || !names || !strings->d_size || names[strings->d_size - 1])
		return;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
		if (is_code(&symbol) && symbol.st_name < strings->d_size && names[symbol.st_name])
			array_push(&table->symbols,
				   (struct symbol){ symbol.st_value, names + symbol.st_name,
						    symbol.st_size,
						    GELF_ST_BIND(symbol.st_info) == STB_LOCAL });
}

void symbol_table_read(struct symbol_table *table, struct elf_file *file)
{
	static const uint32_t types[] = { SHT_SYMTAB, SHT_DYNSYM };

	for (size_t i = 0; i < COUNT_OF(types); i++) {
		Elf_Scn *section = NULL;
		GElf_Shdr header;

		while ((section = elf_nextscn(file->elf, section))) {
			if (gelf_getshdr(section, &header) && header.sh_type == types[i]) {
				read_section(table, file, section, &header);
				break;
			}
		}
	}
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct symbol *)left)->start, ((const struct symbol *)right)->start);
}

/* Of two names for one function, the one that a programmer would use: read, not __libc_read. */
static bool is_better(const struct symbol *one, const struct symbol *other)
{
	int order = COMPARE(!one->size, !other->size);

	if (!order)
		order = COMPARE(one->is_local, other->is_local);
	if (!order)
		order = COMPARE(strspn(one->name, "_"), strspn(other->name, "_"));
	if (!order)
		order = COMPARE(strcspn(one->name, "@"), strcspn(other->name, "@"));
	return (order ? order : strcmp(one->name, other->name)) < 0;
}

void symbol_table_finish(struct symbol_table *table)
{
	struct symbol *kept = table->symbols.items;
	size_t count = 0;

	array_sort(&table->symbols, compare_starts);
	array_for_each(symbol, &table->symbols) {
		if (!count || kept[count - 1].start != symbol->start)
			kept[count++] = *symbol;
		else if (is_better(symbol, &kept[count - 1]))
			kept[count - 1] = *symbol;
	}
	table->symbols.count = count;
}

void symbol_table_deinit(struct symbol_table *table)
{
	array_deinit(&table->symbols);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address,
				       uint64_t function_start)
{
	size_t rank = array_rank(&table->symbols, address);

	for (size_t back = 1; back <= MIN(rank, MAX_NESTED); back++) {
		const struct symbol *symbol = &table->symbols.items[rank - back];

		if (symbol->size ? address - symbol->start < symbol->size :
				   symbol->start == function_start)
			return symbol;
	}
	return NULL;
}
