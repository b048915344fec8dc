/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The mappings at the end of a gperftools profile, and whether their files are still the same. */
#ifndef KSAMPLER_IMPORT_GPERFTOOLS_MAPS_H
#define KSAMPLER_IMPORT_GPERFTOOLS_MAPS_H

#include "base/cursor.h"
#include "base/notes.h"
#include "process/address_space.h"

struct past_mapping;

/* It begins zeroed, but for the time. */
struct gperftools_maps {
	uint64_t written_at; /* the profile, in nanoseconds since 1970; 0 if that is not known */
	ARRAY(struct past_mapping) mappings;
};

void gperftools_maps_parse(struct gperftools_maps *maps, struct cursor text,
			   struct notes *warnings);
void gperftools_maps_deinit(struct gperftools_maps *maps);

/* Call it for every stack. It looks at the files that the addresses are in. */
void gperftools_maps_examine(struct gperftools_maps *maps, const uint64_t *addresses, size_t count);

/* Fills the space such that only the files which have passed can be opened; warns of the rest. */
void gperftools_maps_settle(const struct gperftools_maps *maps, struct address_space *space,
			    struct notes *warnings);

#endif
