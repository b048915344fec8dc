// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/profile.h"

#include <inttypes.h>

void profile_init(struct profile *profile)
{
	memset(profile, 0, sizeof(*profile));
	string_table_init(&profile->strings);
	table_init(&profile->objects, sizeof(struct object), sizeof(struct object));
	table_init(&profile->frames, sizeof(struct frame), sizeof(struct frame));
	table_init(&profile->stacks, sizeof(struct stack), offsetof(struct stack, first_callee));
	table_init(&profile->threads, sizeof(struct thread), sizeof(struct thread));
}

void profile_deinit(struct profile *profile)
{
	string_table_deinit(&profile->strings);
	table_deinit(&profile->objects);
	table_deinit(&profile->frames);
	table_deinit(&profile->stacks);
	table_deinit(&profile->threads);
	array_deinit(&profile->late_names);
	facts_deinit(&profile->facts);
}

void profile_forget_ids(struct profile *profile)
{
	string_table_clear(&profile->strings);
	table_clear(&profile->objects);
	table_clear(&profile->frames);
	table_clear(&profile->stacks);
	table_clear(&profile->threads);
	profile->late_names.count = 0;
	profile->generation++;
}

char *profile_label(const struct profile *profile, const struct frame *frame)
{
	const char *path = profile_string(profile, profile_object(profile, frame->object)->path);
	const char *slash = strrchr(path, '/');

	if (frame->name)
		return string_copy(profile_string(profile, frame->name));
	if (!*path)
		return string_copy("[unknown]");
	if (!frame->function && *path == '[')
		return string_copy(path);
	return string_format("%s+0x%" PRIx64, slash ? slash + 1 : path, frame->function);
}

char *profile_frame_label(const struct profile *profile, uint32_t frame)
{
	return profile_label(profile, profile_frame(profile, frame));
}

void profile_name_processes(struct profile *profile)
{
	struct table names; /* of threads, by pid */

	table_init(&names, sizeof(struct thread), sizeof(uint32_t));
	for (uint32_t id = 1; id < profile->threads.count; id++) {
		const struct thread *thread = profile_thread(profile, id);
		struct thread *first = table_row(&names, table_intern(&names, thread));

		if (!first->name || thread->tid == thread->pid)
			*first = *thread;
	}
	for (uint32_t id = 1; id < profile->threads.count; id++) {
		struct thread *thread = table_row(&profile->threads, id);
		const struct thread *first = table_row(&names, table_find(&names, thread));

		if (!thread->process_name)
			thread->process_name = thread->pid ? first->name : thread->name;
	}
	table_deinit(&names);
}

bool profile_has_lines(const struct profile *profile)
{
	for (uint32_t id = 1; id < profile->frames.count; id++)
		if (profile_frame(profile, id)->line)
			return true;
	return false;
}

void late_names_init(struct table *names)
{
	table_init(names, sizeof(struct late_name), sizeof(uint64_t));
}

void late_names_set(struct table *names, const struct late_name *late)
{
	*(struct late_name *)table_row(names, table_intern(names, late)) = *late;
}

struct frame profile_frame_renamed(const struct frame *frame, const struct table *late_names)
{
	const struct late_name *late =
		table_row(late_names, table_find(late_names, &frame->ticket));
	struct frame renamed = *frame;

	if (late->name) {
		renamed.object = late->object;
		renamed.name = late->name;
		renamed.function = MIN(late->function, frame->offset);
	}
	return renamed;
}
