/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The origin of each sampled process, as the profile's strings; and the filter on it. */
#ifndef KSAMPLER_RECORD_ORIGINS_H
#define KSAMPLER_RECORD_ORIGINS_H

#include "process/origin.h"
#include "process/tasks.h"
#include "profile/profile.h"

/* A zeroed filter lets everything through. */
struct origin_filter {
	const char *cgroup;
	bool has_user;
	uid_t user;
};

struct known_origin {
	uint64_t serial;
	uint64_t good_until;
	uint32_t cgroup, container, unit;
	bool is_wanted;
};

struct origins {
	struct profile *profile;
	struct origin_filter filter;
	struct table known;
};

void origins_init(struct origins *origins, struct profile *profile);
void origins_deinit(struct origins *origins);

/* Call it whenever the profile forgets its ids. */
void origins_forget(struct origins *origins);

/* process may be NULL. One that has exited unseen is taken to be like its nearest ancestor. */
struct known_origin origins_find(struct origins *origins, const struct process *process,
				 uint64_t time);

#endif
