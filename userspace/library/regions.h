/* SPDX-License-Identifier: MIT */
/*
 * The executable mappings that this process has, or once had, from /proc/self/maps. A region that
 * has been used never changes or moves, so it may be read without a lock.
 */
#ifndef KSAMPLER_LIBRARY_REGIONS_H
#define KSAMPLER_LIBRARY_REGIONS_H

#include "library/image.h"

#define MAX_REGIONS	      8192
#define MAX_REGION_PATH_BYTES MIB /* of all together */

struct region {
	uint64_t start, end, offset;
	/*
	 * To be added to its addresses in a profile. It is not 0 if another region was used at the
	 * same place before, as after dlclose: a profile has room for only one file at an address.
	 */
	uint64_t shift;
	uint32_t device_major, device_minor;
	uint64_t inode;
	const char *path;
	struct image image;
	bool is_permanent; /* else see that its image is still there, before trusting it */
	bool is_used;
	bool is_gone;
};

/*
 * Returns the region that now holds the address, which is used from then on; or NULL. Calls must
 * not overlap. It reads /proc again if need be, for a twentieth of the time at most.
 */
const struct region *regions_find(uint64_t address);

/* The used ones, in order of first use. Any thread may ask at any time. */
size_t regions_used_count(void);
const struct region *regions_used(size_t index);

#endif
