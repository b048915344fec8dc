// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "compat/tracepoint.h"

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

int tracepoint_attach(const char *name, void *probe, void *data)
{
	if (!handle_of(name))
		return -EOPNOTSUPP;
	return tracepoint_probe_register(handle_of(name), probe, data);
}

void tracepoint_detach(const char *name, void *probe, void *data)
{
	tracepoint_probe_unregister(handle_of(name), probe, data);
}
