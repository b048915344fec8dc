/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Inlined calls and source lines for many addresses at once. libdw reads the DWARF; each unit
 * that has any of the addresses is walked once, and .debug_aranges is not needed.
 */
#ifndef KSAMPLER_SYMBOLIZE_SOURCE_MAP_H
#define KSAMPLER_SYMBOLIZE_SOURCE_MAP_H

#include <elfutils/libdw.h>

#include "base/string_table.h"

struct source_position {
	uint32_t file; /* a string */
	uint32_t line;
};

/* A function, or a call that was inlined into the scope around it. */
struct source_scope {
	uint32_t outer;		     /* 0 for a function */
	uint32_t name;		     /* a string */
	struct source_position call; /* in the outer scope */
};

struct source_point {
	uint64_t address;
	uint32_t scope; /* the innermost, or 0 */
	struct source_position position;
};

/* A zeroed map is empty. */
struct source_map {
	ARRAY(struct source_point) points;
	ARRAY(struct source_scope) scopes; /* by id */
	bool lacks_split_units;		   /* some points are described in .dwo files */
};

/* Add every address, then resolve once, then find. */
void source_map_add(struct source_map *map, uint64_t address);
void source_map_resolve(struct source_map *map, Dwarf *dwarf, struct string_table *strings,
			bool with_lines);
const struct source_point *source_map_find(const struct source_map *map, uint64_t address);
void source_map_deinit(struct source_map *map);

#endif
