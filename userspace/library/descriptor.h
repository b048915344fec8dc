/* SPDX-License-Identifier: MIT */
/*
 * Descriptors within a program that knows nothing of them. It may close ours and get the number
 * again, so one that is kept is checked before each use. All is async-signal-safe.
 */
#ifndef KSAMPLER_LIBRARY_DESCRIPTOR_H
#define KSAMPLER_LIBRARY_DESCRIPTOR_H

#include <fcntl.h>

#include "library/system.h"

/* A zeroed one is closed. */
struct descriptor {
	bool is_open;
	bool is_regular;
	int number;
	uint64_t device, inode;
};

/* Takes the number over, and moves it out of the range that programs count on. Fails for -1. */
bool descriptor_keep(struct descriptor *descriptor, int number);

/* Whether it still is what was kept. If not, it counts as closed from then on. */
bool descriptor_check(struct descriptor *descriptor);
void descriptor_close(struct descriptor *descriptor);

static inline int file_open(const char *path, int flags)
{
	return syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, 0666);
}

static inline void file_close(int number)
{
	syscall(SYS_close, number);
}

/* Reads the start of a file as a string, which is empty on failure. */
void file_read_small(const char *path, char *text, size_t size);

#endif
