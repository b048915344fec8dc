// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/address_space.h"

#include "base/text.h"

#define DELETED " (deleted)"

static uint64_t last_stamp;

static void release(struct mapped_file *file)
{
	if (!--file->references)
		free(file);
}

void address_space_clear(struct address_space *space)
{
	array_for_each(mapping, &space->mappings)
		release(mapping->file);
	array_deinit(&space->mappings);
	space->stamp = 0;
}

void address_space_copy(struct address_space *to, const struct address_space *from)
{
	address_space_clear(to);
	to->stamp = from->stamp;
	array_reserve(&to->mappings, from->mappings.count);
	array_for_each(mapping, &from->mappings) {
		mapping->file->references++;
		array_push(&to->mappings, *mapping);
	}
}

static struct mapped_file *mapped_file_create(const struct mapping_report *report, uint64_t time)
{
	size_t length = strlen(report->path) -
			(text_ends_with(report->path, DELETED) ? strlen(DELETED) : 0);
	struct mapped_file *file = memory_zeroed(1, sizeof(*file) + length + 1);

	file->identity = report->identity;
	file->time = time;
	memcpy(file->path, report->path, length);
	return file;
}

void address_space_map(struct address_space *space, const struct mapping_report *report,
		       uint64_t time)
{
	struct mapping pieces[3], *items;
	size_t first, last, count = 0;

	if (report->start >= report->end)
		return;
	space->stamp = ++last_stamp;
	array_reserve(&space->mappings, 2);
	items = space->mappings.items;

	/* Those from first up to last are overlapped. The parts that stick out are kept. */
	first = array_rank(&space->mappings, report->start);
	if (first && items[first - 1].end > report->start)
		first--;
	last = array_rank(&space->mappings, report->end - 1);
	if (first < last && items[first].start < report->start) {
		pieces[count] = items[first];
		pieces[count++].end = report->start;
	}
	pieces[count++] = (struct mapping){ report->start, report->end, report->offset,
					    mapped_file_create(report, time) };
	if (first < last && items[last - 1].end > report->end) {
		pieces[count] = items[last - 1];
		pieces[count].offset += report->end - pieces[count].start;
		pieces[count++].start = report->end;
	}

	for (size_t i = 0; i < count; i++)
		pieces[i].file->references++;
	for (size_t i = first; i < last; i++)
		release(items[i].file);
	memmove(items + first + count, items + last,
		(space->mappings.count - last) * sizeof(*items));
	memcpy(items + first, pieces, count * sizeof(*items));
	space->mappings.count += count - (last - first);
}

bool mapped_file_is_anonymous(const struct mapped_file *file)
{
	return !file->identity.inode || *file->path != '/' || !strcmp(file->path, "/dev/zero") ||
	       !strcmp(file->path, "/anon_hugepage") || text_starts_with(file->path, "/SYSV");
}
