// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbolize/source_map.h"

#include <dwarf.h>

#include "symbols/demangle.h"

#define MAX_DEPTH 512

struct walk {
	struct source_map *map;
	struct string_table *strings;
	bool with_lines;

	Dwarf_Die unit;
	id_array open_points; /* the unit's, that no earlier unit has claimed */
	uint64_t discarded_end;
	bool is_thorough;
};

void source_map_add(struct source_map *map, uint64_t address)
{
	array_push(&map->points, (struct source_point){ .address = address });
}

static uint32_t intern_name(struct walk *walk, Dwarf_Die *entry)
{
	static const unsigned int kinds[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
					      DW_AT_name };
	AUTO_FREE char *name = NULL;
	Dwarf_Attribute attribute;

	for (size_t i = 0; i < COUNT_OF(kinds) && !name; i++) {
		const char *text =
			dwarf_formstring(dwarf_attr_integrate(entry, kinds[i], &attribute));

		/* In C, a linkage name is an alias for the linker's use, such as __GI_memcpy. */
		if (text &&
		    (kinds[i] == DW_AT_name || !strncmp(text, "_Z", 2) || !strncmp(text, "_R", 2)))
			name = demangle(text);
	}
	return name ? string_table_intern(walk->strings, name) : 0;
}

static struct source_position position_of(struct walk *walk, const char *file, uint64_t line)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(&walk->unit, DW_AT_comp_dir, &attribute));
	AUTO_FREE char *path = NULL;

	if (!file || !line || line > UINT32_MAX || !strcmp(file, "???"))
		return (struct source_position){ 0, 0 };
	if (*file != '/' && folder && *folder == '/')
		path = string_format("%.*s/%.*s", PATH_MAX, folder, PATH_MAX, file);
	else
		path = string_format("%.*s", PATH_MAX, file);
	return (struct source_position){ string_table_intern(walk->strings, path), line };
}

static struct source_position call_position(struct walk *walk, Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (!walk->with_lines ||
	    dwarf_formudata(dwarf_attr(entry, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(entry, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(&walk->unit, &files, NULL))
		return (struct source_position){ 0, 0 };
	return position_of(walk, dwarf_filesrc(files, file, NULL, NULL), line);
}

/* Lists the points in the entry's code whose innermost scope so far is the given one. */
static void list_points(struct walk *walk, Dwarf_Die *entry, uint32_t scope, id_array *listed)
{
	const struct source_map *map = walk->map;
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(entry, next, &base, &start, &end)) > 0) {
		/* Code that the linker dropped is put at 0 or 1, and may seem to cover ours. */
		if (start <= 1) {
			walk->discarded_end = MAX(walk->discarded_end, end);
			continue;
		}
		for (size_t i = array_rank(&map->points, start - 1);
		     i < map->points.count && map->points.items[i].address < end &&
		     listed->count < map->points.count;
		     i++)
			if (map->points.items[i].scope == scope)
				array_push(listed, i);
	}
}

/* Returns the new scope, or 0 if the entry has none of the outer one's points. */
static uint32_t enter_scope(struct walk *walk, Dwarf_Die *entry, uint32_t outer)
{
	struct source_map *map = walk->map;
	id_array points = { 0 };
	uint32_t id = map->scopes.count;

	list_points(walk, entry, outer, &points);
	if (!points.count)
		return 0;
	array_push(&map->scopes, (struct source_scope){ outer, intern_name(walk, entry),
							call_position(walk, entry) });
	array_for_each(index, &points)
		map->points.items[*index].scope = id;
	array_deinit(&points);
	return id;
}

/* Updates the scope for the entry's children, and returns whether they are worth a visit. */
static bool visit(struct walk *walk, Dwarf_Die *entry, uint32_t *scope)
{
	switch (dwarf_tag(entry)) {
	case DW_TAG_subprogram:
		*scope = enter_scope(walk, entry, 0);
		return *scope || walk->is_thorough;
	case DW_TAG_inlined_subroutine:
		*scope = *scope ? enter_scope(walk, entry, *scope) : 0;
		return *scope || walk->is_thorough;
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
		return true;
	default:
		return walk->is_thorough;
	}
}

/* Entries must come in the file's order, which a damaged link to a sibling could break. */
static void walk_entries(struct walk *walk)
{
	struct {
		Dwarf_Die entry;
		uint32_t scope;
	} path[MAX_DEPTH] = { { walk->unit, 0 } };
	Dwarf_Off last = 0;
	size_t depth = 0;

	for (;;) {
		uint32_t scope = path[depth].scope;
		Dwarf_Off offset = dwarf_dieoffset(&path[depth].entry);

		if (offset <= last)
			return;
		last = offset;
		if ((!depth || visit(walk, &path[depth].entry, &scope)) && depth + 1 < MAX_DEPTH &&
		    !dwarf_child(&path[depth].entry, &path[depth + 1].entry)) {
			path[++depth].scope = scope;
			continue;
		}
		while (depth && dwarf_siblingof(&path[depth].entry, &path[depth].entry))
			depth--;
		if (!depth)
			return;
	}
}

static bool has_unclaimed_point(const struct walk *walk)
{
	array_for_each(index, &walk->open_points)
		if (!walk->map->points.items[*index].scope)
			return true;
	return false;
}

/* libdw sorts the lines of dropped code in among the others, so none there can be trusted. */
static void find_line(struct walk *walk, struct source_point *point)
{
	Dwarf_Line *row = point->address < walk->discarded_end ?
				  NULL :
				  dwarf_getsrc_die(&walk->unit, point->address);
	int line;

	if (row && !dwarf_lineno(row, &line))
		point->position = position_of(walk, dwarf_linesrc(row, NULL, NULL), line);
}

static void resolve_unit(struct walk *walk)
{
	walk->open_points.count = 0;
	walk->discarded_end = 0;
	list_points(walk, &walk->unit, 0, &walk->open_points);
	if (walk->open_points.count && (dwarf_hasattr(&walk->unit, DW_AT_GNU_dwo_name) ||
					dwarf_hasattr(&walk->unit, DW_AT_dwo_name)))
		walk->map->lacks_split_units = true;
	/* The few functions that are described within a type or a function take a second walk. */
	for (int pass = 0; pass < 2 && has_unclaimed_point(walk); pass++) {
		walk->is_thorough = pass;
		walk_entries(walk);
	}
	if (walk->with_lines)
		array_for_each(index, &walk->open_points)
			find_line(walk, &walk->map->points.items[*index]);
}

static int compare_points(const void *left, const void *right)
{
	return COMPARE(((const struct source_point *)left)->address,
		       ((const struct source_point *)right)->address);
}

void source_map_resolve(struct source_map *map, Dwarf *dwarf, struct string_table *strings,
			bool with_lines)
{
	struct walk walk = { .map = map, .strings = strings, .with_lines = with_lines };
	size_t header_bytes;

	array_sort(&map->points, compare_points);
	array_push(&map->scopes, (struct source_scope){ 0 });
	for (Dwarf_Off offset = 0, next;
	     !dwarf_nextcu(dwarf, offset, &next, &header_bytes, NULL, NULL, NULL) && next > offset;
	     offset = next)
		if (dwarf_offdie(dwarf, offset + header_bytes, &walk.unit))
			resolve_unit(&walk);
	array_deinit(&walk.open_points);
}

const struct source_point *source_map_find(const struct source_map *map, uint64_t address)
{
	size_t rank = array_rank(&map->points, address);

	return rank && map->points.items[rank - 1].address == address ?
		       &map->points.items[rank - 1] :
		       NULL;
}

void source_map_deinit(struct source_map *map)
{
	array_deinit(&map->points);
	array_deinit(&map->scopes);
}
