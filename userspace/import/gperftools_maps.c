// SPDX-License-Identifier: GPL-2.0-or-later
#include "import/gperftools_maps.h"

#include <inttypes.h>
#include <limits.h>

#include "base/clock.h"
#include "base/text.h"
#include "library/call_x86.h"
#include "process/root.h"
#include "symbols/elf_file.h"

#define MAX_MAPPINGS	 32768
#define MAX_CALLS_TRIED	 256
#define BUILD_ID_LINE	 "# build-id "
#define DELETED		 " (deleted)"
#define SIGNAL_RETURN	 "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#define NO_FILE_HAS_THIS UINT64_MAX

struct past_mapping {
	uint64_t start, end, offset, inode;
	char *path;
	char *build_id; /* NULL in gperftools' own files */
	bool is_used;
	const char *doubt; /* why its file is not to be trusted, or NULL */
	struct file_identity identity;
	int descriptor; /* while its calls are being tried */
	unsigned int calls_tried, calls_missing;
};

static bool parse_mapping(const char *line, struct past_mapping *mapping)
{
	char mode[5];
	int path = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*x:%*x %" SCNu64 " %n",
		   &mapping->start, &mapping->end, mode, &mapping->offset, &mapping->inode,
		   &path) != 5 ||
	    !strchr(mode, 'x') || mapping->start >= mapping->end)
		return false;
	mapping->path = string_copy(line + path);
	return true;
}

static int compare_mappings(const void *left, const void *right)
{
	const struct past_mapping *one = left, *other = right;

	return COMPARE(one->start, other->start) ?: COMPARE(one->end, other->end);
}

void gperftools_maps_parse(struct gperftools_maps *maps, struct cursor text, struct notes *warnings)
{
	struct past_mapping *last = NULL;

	for (const uint8_t *end; text.left && (end = memchr(text.next, '\n', text.left));) {
		size_t length = end - text.next;
		AUTO_FREE char *line = memory_require(strndup(cursor_take(&text, length + 1, 1),
							      MIN(length, 2 * (size_t)PATH_MAX)));
		struct past_mapping mapping = { .descriptor = -1 };

		if (last && text_starts_with(line, BUILD_ID_LINE))
			last->build_id = string_copy(line + strlen(BUILD_ID_LINE));
		last = NULL;
		if (maps->mappings.count == MAX_MAPPINGS) {
			notes_add(warnings, "only the first %d mappings of code are read",
				  MAX_MAPPINGS);
			break;
		}
		if (parse_mapping(line, &mapping)) {
			array_push(&maps->mappings, mapping);
			last = &maps->mappings.items[maps->mappings.count - 1];
		}
	}
	array_sort(&maps->mappings, compare_mappings);
}

void gperftools_maps_deinit(struct gperftools_maps *maps)
{
	array_for_each(mapping, &maps->mappings) {
		close_pointed(&mapping->descriptor);
		free(mapping->path);
		free(mapping->build_id);
	}
	array_deinit(&maps->mappings);
}

static bool is_vdso(const struct past_mapping *mapping)
{
	return !strcmp(mapping->path, "[vdso]");
}

static bool is_file(const struct past_mapping *mapping)
{
	return mapping->inode && *mapping->path == '/' &&
	       !text_starts_with(mapping->path, "/memfd:") &&
	       !text_starts_with(mapping->path, "/dev/zero");
}

/* Consumes the file. */
static bool has_build_id(struct elf_file *file, const char *wanted)
{
	AUTO_FREE char *found = elf_file_build_id(file);

	elf_file_deinit(file);
	return !strcmp(found, wanted);
}

static const char *doubt_vdso(const struct gperftools_maps *maps,
			      const struct past_mapping *mapping)
{
	struct elf_file file;

	if (mapping->build_id)
		return elf_file_init_vdso(&file) && has_build_id(&file, mapping->build_id) ?
			       NULL :
			       "is another kernel's";
	return maps->written_at > clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) ?
		       NULL :
		       "may be another kernel's";
}

/* Without a build-id it must be the very file, unwritten since, and with its calls in place. */
static const char *doubt_file(const struct gperftools_maps *maps, struct past_mapping *mapping)
{
	bool was_deleted = text_ends_with(mapping->path, DELETED);
	AUTO_FREE char *path = memory_require(strndup(
		mapping->path, strlen(mapping->path) - (was_deleted ? strlen(DELETED) : 0)));
	AUTO_CLOSE int root = root_open(0);
	struct stat status;
	AUTO_CLOSE int descriptor = root_open_file(root, path, &status);
	struct elf_file file;

	if (descriptor < 0)
		return "is gone, or cannot be read";
	mapping->identity = (struct file_identity){ status.st_dev, status.st_ino };
	if (mapping->build_id)
		return elf_file_init(&file, descriptor, status.st_size) &&
				       has_build_id(&file, mapping->build_id) ?
			       NULL :
			       "has changed since the profile was made";
	if (was_deleted ||
	    (maps->written_at && clock_from_timespec(status.st_mtim) > maps->written_at))
		return "has changed since the profile was made";
	if (status.st_ino != mapping->inode)
		return "has changed since the profile was made, or is a copy that cannot be "
		       "checked";
	mapping->descriptor = dup(descriptor);
	return NULL;
}

/* Returns whether the next address on the stack should be a return address too. */
static bool try_call(struct past_mapping *mapping, uint64_t address)
{
	uint8_t code[LONGEST_CALL + sizeof(SIGNAL_RETURN) - 1] = { 0 };
	uint64_t offset = address - mapping->start + mapping->offset;
	bool is_there;

	/* It may be a signal's frame, which the address of an interrupted instruction follows. */
	if (mapping->descriptor < 0)
		return false;
	is_there = pread(mapping->descriptor, code, sizeof(code), (off_t)(offset - LONGEST_CALL)) >=
			   LONGEST_CALL &&
		   ends_in_call(code);
	if (!memcmp(code + LONGEST_CALL, SIGNAL_RETURN, sizeof(SIGNAL_RETURN) - 1))
		return false;
	mapping->calls_missing += !is_there;
	if (++mapping->calls_tried == MAX_CALLS_TRIED) {
		close(mapping->descriptor);
		mapping->descriptor = -1;
	}
	return is_there;
}

void gperftools_maps_examine(struct gperftools_maps *maps, const uint64_t *addresses, size_t count)
{
	bool expects_call = true;

	for (size_t i = 0; i < count; i++) {
		uint64_t address = addresses[i] - (i > 0);
		size_t rank = array_rank(&maps->mappings, address);
		struct past_mapping *mapping = rank ? &maps->mappings.items[rank - 1] : NULL;

		if (!mapping || address >= mapping->end)
			continue;
		if (!mapping->is_used && is_vdso(mapping))
			mapping->doubt = doubt_vdso(maps, mapping);
		else if (!mapping->is_used && is_file(mapping))
			mapping->doubt = doubt_file(maps, mapping);
		mapping->is_used = true;
		/* A coroutine's root was never called. */
		if (i && i + 1 < count)
			expects_call = !expects_call || try_call(mapping, addresses[i]);
	}
}

void gperftools_maps_settle(const struct gperftools_maps *maps, struct address_space *space,
			    struct notes *warnings)
{
	array_for_each(mapping, &maps->mappings) {
		struct mapping_report report = { mapping->start, mapping->end, mapping->offset,
						 mapping->identity, mapping->path };
		/* gperftools guesses at some callers, so a few may be wrong. */
		const char *doubt = 10 * mapping->calls_missing > mapping->calls_tried ?
					    "has changed since the profile was made" :
					    mapping->doubt;

		if (doubt)
			notes_add(warnings, "%s %s, so its frames have offsets in place of names",
				  mapping->path, doubt);
		if (doubt || !mapping->is_used || !(is_file(mapping) || is_vdso(mapping)))
			report.identity.inode = NO_FILE_HAS_THIS;
		/* As a missing file, since there is no process whose JIT could be asked. */
		if (!is_file(mapping) && report.identity.inode) {
			report.path = is_vdso(mapping) ? "//vdso" : "//anon";
			report.offset = is_vdso(mapping) ? 0 : mapping->start;
		}
		address_space_map(space, &report, clock_now());
	}
}
