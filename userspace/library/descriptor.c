// SPDX-License-Identifier: MIT
#include "library/descriptor.h"

#include <sys/stat.h>

/* Shells keep their own at 10 and 255. */
#define LOWEST_NUMBER 40

bool descriptor_keep(struct descriptor *descriptor, int number)
{
	struct stat status;
	int moved;

	if (number < 0)
		return false;
	moved = syscall(SYS_fcntl, number, F_DUPFD_CLOEXEC, LOWEST_NUMBER);
	if (moved >= 0) {
		file_close(number);
		number = moved;
	}
	if (syscall(SYS_fstat, number, &status)) {
		file_close(number);
		return false;
	}
	*descriptor = (struct descriptor){ true, S_ISREG(status.st_mode), number, status.st_dev,
					   status.st_ino };
	return true;
}

bool descriptor_check(struct descriptor *descriptor)
{
	struct stat status;

	descriptor->is_open =
		descriptor->is_open && !syscall(SYS_fstat, descriptor->number, &status) &&
		status.st_dev == descriptor->device && status.st_ino == descriptor->inode;
	return descriptor->is_open;
}

void descriptor_close(struct descriptor *descriptor)
{
	if (descriptor_check(descriptor))
		file_close(descriptor->number);
	descriptor->is_open = false;
}

void file_read_small(const char *path, char *text, size_t size)
{
	int number = file_open(path, O_RDONLY);
	long length = 0;

	if (number >= 0) {
		length = syscall(SYS_read, number, text, size - 1);
		file_close(number);
	}
	text[MAX(length, 0)] = '\0';
}
