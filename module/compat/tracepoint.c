// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "compat/tracepoint.h"

#define RETRY_MS 20

#ifdef HAVE_TRACEPOINT_WALK

struct search {
	const char *name;
	struct tracepoint *found;
};

static void compare(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

static struct tracepoint *handle_of(const char *name)
{
	struct search search = { .name = name };

	for_each_kernel_tracepoint(compare, &search);
	return search.found;
}

#else

static const char *handle_of(const char *name)
{
	return name;
}

#endif

int probes_attach(struct probe_set *set, const char *name, void *function, void *data)
{
	int error = -EOPNOTSUPP;

	if (set->count < MAX_PROBES && handle_of(name))
		error = tracepoint_probe_register(handle_of(name), function, data);
	if (!error)
		set->probes[set->count++] = (struct probe){ name, function, data };
	return error;
}

void probes_detach(struct probe_set *set)
{
	if (!set->count)
		return;
	while (set->count) {
		struct probe *probe = &set->probes[--set->count];

		/* On el7 and el8 this needs memory, and without it leaves the probe attached. */
		while (tracepoint_probe_unregister(handle_of(probe->name), probe->function,
						   probe->data) == -ENOMEM)
			msleep(RETRY_MS);
	}
	tracepoint_synchronize_unregister();
}
