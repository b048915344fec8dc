// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Loads code in the ways that a plain path doesn't describe.
 *
 *   loader dlopen LIBRARY...   each in turn, at one address; calls its run()
 *   loader memfd LIBRARY       a copy of it that has no path
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

static __attribute__((noinline)) int load_and_run(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*run)(void) = library ? (void (*)(void))dlsym(library, "run") : NULL;

	if (!run) {
		fprintf(stderr, "loader: %s\n", dlerror());
		return 1;
	}
	printf("%p\n", (void *)run);
	fflush(stdout);
	run();
	return dlclose(library);
}

int main(int argc, char **argv)
{
	int status = argc < 3;
	char path[32];

	if (!status && !strcmp(argv[1], "memfd")) {
		int copy = (int)syscall(SYS_memfd_create, "plugin", 0);

		snprintf(path, sizeof(path), "/proc/self/fd/%d", copy);
		return sendfile(copy, open(argv[2], O_RDONLY), NULL, 1 << 30) < 0 ||
		       load_and_run(path);
	}
	for (int i = 2; i < argc && !status; i++)
		status = load_and_run(argv[i]);
	return status;
}
