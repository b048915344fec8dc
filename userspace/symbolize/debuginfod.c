// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbolize/debuginfod.h"

#include <dlfcn.h>

#include "base/memory.h"

#define LIBRARY "libdebuginfod.so.1"

/* A length of 0 says that the build-id is in hex. */
typedef int find_function(void *client, const char *build_id, int length, char **path);

struct debuginfod {
	void *client;
	find_function *find_debuginfo;
	find_function *find_executable;
	void (*end)(void *client);
};

struct error *debuginfod_create(struct debuginfod **created)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	struct debuginfod debuginfod;
	void *(*begin)(void);
	void *library;

	if (!servers || !*servers)
		return error_advise(
			error_create("cannot use debuginfod: DEBUGINFOD_URLS is not set"),
			"set it to your server's address; sudo drops it unless given -E");
	library = dlopen(LIBRARY, RTLD_NOW);
	if (!library || !(begin = dlsym(library, "debuginfod_begin")) ||
	    !(debuginfod.end = dlsym(library, "debuginfod_end")) ||
	    !(debuginfod.find_debuginfo = dlsym(library, "debuginfod_find_debuginfo")) ||
	    !(debuginfod.find_executable = dlsym(library, "debuginfod_find_executable")))
		return error_advise(error_create("cannot use debuginfod: %s", dlerror()),
				    "install elfutils-debuginfod-client or libdebuginfod1, or "
				    "symbolize on a host that has it");
	debuginfod.client = memory_require(begin());
	*created = memory_copy(&debuginfod, sizeof(debuginfod));
	return NULL;
}

void debuginfod_destroy(struct debuginfod *debuginfod)
{
	if (debuginfod)
		debuginfod->end(debuginfod->client);
	free(debuginfod);
}

int debuginfod_fetch(struct debuginfod *debuginfod, const char *build_id, bool wants_binary)
{
	find_function *find =
		wants_binary ? debuginfod->find_executable : debuginfod->find_debuginfo;
	AUTO_FREE char *path = NULL;

	return find(debuginfod->client, build_id, 0, &path);
}
