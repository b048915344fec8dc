// SPDX-License-Identifier: MIT
#include "library/regions.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

#include "library/descriptor.h"

/* Above every address that a process can have. */
#define FIRST_SHIFTED  (UINT64_C(1) << 56)
#define SCAN_ALLOWANCE (500 * MILLISECOND)
#define SCAN_SHARE     20

static struct {
	size_t count, used_count, path_bytes;
	uint64_t shifted_bytes;
	int64_t scans_paid_at;
	struct region *used[MAX_REGIONS];
	struct region all[MAX_REGIONS];
	char paths[MAX_REGION_PATH_BYTES];
	char text[2 * PATH_MAX];
} * known;

#define for_each_region(region) \
	for (struct region *region = known->all; region < known->all + known->count; region++)

static bool holds(const struct region *region, uint64_t address)
{
	return address >= region->start && address < region->end;
}

static bool overlap(const struct region *one, const struct region *other)
{
	return one->start < other->end && other->start < one->end;
}

static bool are_of_one_file(const struct region *one, const struct region *other)
{
	return one->inode == other->inode && one->device_major == other->device_major &&
	       one->device_minor == other->device_minor;
}

/* "7f3c1a226000-7f3c1a37b000 r-xp 00026000 fe:01 1835082    /usr/lib/libc.so.6" */
static bool parse_line(const char *line, struct region *region, bool *is_executable)
{
	region->start = take_number(&line, 16);
	region->end = take_number(&line, 16);
	if (strnlen(line, sizeof("r-xp")) < sizeof("r-xp"))
		return false;
	*is_executable = line[2] == 'x';
	line += sizeof("r-xp");
	region->offset = take_number(&line, 16);
	region->device_major = take_number(&line, 16);
	region->device_minor = take_number(&line, 16);
	region->inode = take_number(&line, 10);
	region->path = line + strspn(line, " ");
	return true;
}

static const char *keep_path(const char *path)
{
	size_t bytes = strlen(path) + 1;
	char *kept = known->paths + known->path_bytes;

	for_each_region(region) if (!strcmp(region->path, path)) return region->path;
	if (bytes > sizeof(known->paths) - known->path_bytes)
		return NULL;
	known->path_bytes += bytes;
	return memcpy(kept, path, bytes);
}

/* The program, the C library and the vDSO are never unloaded. */
static bool is_permanent(const struct region *region)
{
	return holds(region, getauxval(AT_ENTRY)) || holds(region, (uintptr_t)syscall) ||
	       holds(region, getauxval(AT_SYSINFO_EHDR));
}

static void take_in(struct region *seen, const struct region *first)
{
	struct region *same = NULL, *spare = NULL;

	for_each_region(region)
	{
		if (region->start == seen->start && region->end == seen->end &&
		    region->offset == seen->offset && are_of_one_file(region, seen) && !same &&
		    (region->is_permanent || image_is_still_there(&region->image)))
			same = region;
		else if (overlap(region, seen))
			store(&region->is_gone, true);
		if (region->is_gone && !region->is_used)
			spare = region;
	}
	if (same) {
		store(&same->is_gone, false);
		return;
	}
	seen->path = keep_path(seen->path);
	if (!seen->path || (!spare && known->count == MAX_REGIONS))
		return;
	if (seen->inode ? are_of_one_file(first, seen) : first->start == seen->start)
		image_init(&seen->image, first->start, seen->start, seen->offset);
	/* It is being loaded or unloaded by another thread. */
	if (!seen->image.mark_bytes && strstr(seen->path, ".so"))
		return;
	seen->is_permanent = is_permanent(seen);
	*(spare ? spare : &known->all[known->count++]) = *seen;
}

/* first is the last mapping so far that began a file. */
static void scan_line(const char *line, struct region *first)
{
	struct region seen = { 0 };
	bool is_executable;

	if (!parse_line(line, &seen, &is_executable))
		return;
	if (!seen.offset && (seen.inode || seen.start == getauxval(AT_SYSINFO_EHDR)))
		*first = seen;
	if (is_executable)
		take_in(&seen, first);
}

static void scan(void)
{
	struct region first = { 0 };
	size_t held = 0;
	long count;
	int file;

	/* A main thread that has exited shows no mappings. */
	*put_text(put_number(put_text(known->text, "/proc/self/task/"), own_tid(), 10, 1),
		  "/maps") = '\0';
	file = file_open(known->text, O_RDONLY);
	/* /proc may be that of another pid namespace. */
	if (file < 0)
		file = file_open("/proc/self/maps", O_RDONLY);
	if (file < 0)
		return;
	while ((count = syscall(SYS_read, file, known->text + held, sizeof(known->text) - held)) >
	       0) {
		char *line = known->text, *end = line + held + count, *newline;

		for (; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
			*newline = '\0';
			scan_line(line, &first);
		}
		held = end - line;
		memmove(known->text, line, held);
	}
	file_close(file);
}

static bool scan_if_affordable(void)
{
	int64_t now = time_now(), began;

	if (known->scans_paid_at > now + SCAN_ALLOWANCE)
		return false;
	began = time_read(CLOCK_THREAD_CPUTIME_ID);
	scan();
	known->scans_paid_at = MAX(known->scans_paid_at, now) +
			       SCAN_SHARE * (time_read(CLOCK_THREAD_CPUTIME_ID) - began);
	return true;
}

static struct region *look_up(uint64_t address)
{
	for_each_region(region)
	{
		if (region->is_gone || !holds(region, address))
			continue;
		if (region->is_permanent || image_is_still_there(&region->image))
			return region;
		store(&region->is_gone, true);
	}
	return NULL;
}

/* A JIT's memory, which grows and shrinks, keeps the addresses by which the JIT names its code. */
static void use(struct region *region)
{
	for (size_t i = 0; i < known->used_count && !region->shift; i++) {
		const struct region *other = known->used[i];

		if (!other->shift && overlap(region, other) && (region->inode || other->inode)) {
			region->shift = FIRST_SHIFTED + known->shifted_bytes - region->start;
			known->shifted_bytes += region->end - region->start + PAGE_BYTES;
		}
	}
	region->is_used = true;
	known->used[known->used_count] = region;
	increase(&known->used_count, 1);
}

const struct region *regions_find(uint64_t address)
{
	struct region *region;

	if (!known)
		store(&known, pages_create(sizeof(*known)));
	if (!known)
		return NULL;
	region = look_up(address);
	if (!region && scan_if_affordable())
		region = look_up(address);
	if (region && !region->is_used)
		use(region);
	return region;
}

size_t regions_used_count(void)
{
	return load(&known) ? load(&known->used_count) : 0;
}

const struct region *regions_used(size_t index)
{
	return known->used[index];
}
