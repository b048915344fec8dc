// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/blame.h"

struct frame_count {
	uint32_t frame;
	uint64_t samples;
};

void blame_init(struct blame *blame, const struct profile *profile)
{
	blame->profile = profile;
	string_table_init(&blame->paths);
	table_init(&blame->culprits, sizeof(struct culprit),
		   offsetof(struct culprit, cut) + sizeof(uint32_t));
	table_init(&blame->unnamed, sizeof(struct frame_count), sizeof(uint32_t));
}

void blame_deinit(struct blame *blame)
{
	string_table_deinit(&blame->paths);
	table_deinit(&blame->culprits);
	table_deinit(&blame->unnamed);
}

static void charge(struct blame *blame, uint32_t frame, enum cut cut, uint64_t samples)
{
	const struct object *object =
		profile_object(blame->profile, profile_frame(blame->profile, frame)->object);
	const char *path = profile_string(blame->profile, object->path);
	struct culprit key = { .kind = object->kind,
			       .has_build_id = object->build_id != 0,
			       .cut = cut };

	if (blame->culprits.count > BLAME_MAX_CULPRITS)
		path = "[others]";
	key.path = string_table_intern(&blame->paths, *path ? path : "[unknown]");
	((struct culprit *)table_row(&blame->culprits, table_intern(&blame->culprits, &key)))
		->samples += samples;
}

void blame_add(struct blame *blame, const struct sample *sample)
{
	const struct stack *stack = profile_stack(blame->profile, sample->stack);

	if (stack->frame && !profile_frame(blame->profile, stack->frame)->name)
		((struct frame_count *)table_row(&blame->unnamed,
						 table_intern(&blame->unnamed, &stack->frame)))
			->samples++;
	/* These are no object's fault. */
	if (sample->cut == CUT_NONE || sample->cut == CUT_KERNEL || sample->cut == CUT_DAMAGED)
		return;
	while (stack->caller)
		stack = profile_stack(blame->profile, stack->caller);
	/* With no user frame at all, the outermost is the kernel's. */
	if (profile_object(blame->profile, profile_frame(blame->profile, stack->frame)->object)
		    ->kind == OBJECT_KERNEL)
		charge(blame, 0, sample->cut, 1);
	else
		charge(blame, stack->frame, sample->cut, 1);
}

void blame_settle(struct blame *blame)
{
	for (uint32_t id = 1; id < blame->unnamed.count; id++) {
		const struct frame_count *count = table_row(&blame->unnamed, id);

		if (!profile_frame(blame->profile, count->frame)->name)
			charge(blame, count->frame, CUT_NONE, count->samples);
	}
	table_clear(&blame->unnamed);
}

static int compare_culprits(const void *left, const void *right)
{
	const struct culprit *one = left, *other = right;

	return one->samples != other->samples ?
		       COMPARE(other->samples, one->samples) :
		       memcmp(one, other, offsetof(struct culprit, cut) + sizeof(uint32_t));
}

void blame_list(const struct blame *blame, culprit_array *culprits)
{
	for (uint32_t id = 1; id < blame->culprits.count; id++)
		array_push(culprits, *(const struct culprit *)table_row(&blame->culprits, id));
	array_sort(culprits, compare_culprits);
}
