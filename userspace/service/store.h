/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's hold on its folder, and the one file in it that is being written. */
#ifndef KSAMPLER_SERVICE_STORE_H
#define KSAMPLER_SERVICE_STORE_H

#include "format/folder.h"
#include "service/settings.h"

struct store {
	const char *folder;
	int lock;
	uint64_t next_number;
	struct folder_entry entry;
	int descriptor; /* or -1 */
};

/* Makes the folder, locks it, and closes what a killed daemon left open. Deinit it in any case. */
MUST_USE struct error *store_init(struct store *store, const struct settings *settings);
void store_deinit(struct store *store);

/* Sets errno on failure. */
bool store_open(struct store *store, uint64_t start, bool is_incident);

/* duration is how much of it was written. A file with none is removed. */
void store_close(struct store *store, uint64_t duration);

#endif
