/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording as the parts that Pyroscope is sent: one for each service and container. */
#ifndef KSAMPLER_SERVICE_SHIPMENT_H
#define KSAMPLER_SERVICE_SHIPMENT_H

#include "base/name_list.h"
#include "format/folder.h"
#include "profile/tallies.h"

struct shipment {
	struct profile profile;
	struct tallies tallies;
	struct string_table
		names; /* such as "nginx{host=web3,unit=nginx.service}", escaped for a URL */
	id_array by_thread;
	id_array parts; /* names, in an order that a compaction doesn't change */
};

/* Deinit it even if this fails. host is "" for the one that the recording names. */
MUST_USE struct error *shipment_init(struct shipment *shipment, const char *folder,
				     const struct folder_entry *entry, const char *host);
void shipment_deinit(struct shipment *shipment);

/* Both return what is to be freed. */
char *shipment_url(const struct shipment *shipment, size_t part, const char *server);
char *shipment_body(const struct shipment *shipment, size_t part, size_t *bytes);

#endif
