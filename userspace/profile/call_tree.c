// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/call_tree.h"

#include "base/text.h"
#include "profile/summary.h"

struct cached_id {
	uint32_t key;
	uint32_t value;
};

struct stack_node {
	uint32_t base; /* the node that the whole stack stands on */
	uint32_t stack;
	uint32_t node;
};

struct tally {
	uint32_t stack;
	uint32_t thread_name;
	uint16_t has_thread;
	uint16_t is_cut;
	uint32_t wait;
	double weight;
};

void call_tree_init(struct call_tree *tree, const struct profile *profile, bool with_idle)
{
	*tree = (struct call_tree){ .profile = profile, .with_idle = with_idle };
	string_table_init(&tree->labels);
	table_init(&tree->nodes, sizeof(struct node),
		   offsetof(struct node, kind) + sizeof(uint32_t));
	table_init(&tree->tallies, sizeof(struct tally), offsetof(struct tally, weight));
	table_init(&tree->thread_nodes, sizeof(struct cached_id), sizeof(uint32_t));
	table_init(&tree->frame_labels, sizeof(struct cached_id), sizeof(uint32_t));
	table_init(&tree->stack_nodes, sizeof(struct stack_node),
		   offsetof(struct stack_node, node));
}

void call_tree_deinit(struct call_tree *tree)
{
	string_table_deinit(&tree->labels);
	table_deinit(&tree->nodes);
	table_deinit(&tree->tallies);
	table_deinit(&tree->thread_nodes);
	table_deinit(&tree->frame_labels);
	table_deinit(&tree->stack_nodes);
	array_deinit(&tree->pending);
}

static uint32_t intern_label(struct call_tree *tree, const char *name)
{
	AUTO_FREE char *label = text_clean(*name ? name : "[unknown]");

	for (char *semicolon = label; (semicolon = strchr(semicolon, ';'));)
		*semicolon = ':';
	return string_table_intern(&tree->labels, label);
}

static uint32_t child(struct call_tree *tree, uint32_t parent, uint32_t label, enum node_kind kind)
{
	return table_intern(&tree->nodes, &(struct node){ parent, label, kind });
}

static struct cached_id *cached(struct table *cache, uint32_t key)
{
	return table_row(cache, table_intern(cache, &key));
}

static uint32_t thread_node(struct call_tree *tree, uint32_t name)
{
	struct cached_id *node = cached(&tree->thread_nodes, name);

	if (!node->value)
		node->value =
			child(tree, 0, intern_label(tree, profile_string(tree->profile, name)),
			      NODE_THREAD);
	return node->value;
}

static enum node_kind kind_of(const struct profile *profile, const struct frame *frame)
{
	switch (profile_object(profile, frame->object)->kind) {
	case OBJECT_KERNEL:
		return NODE_KERNEL;
	case OBJECT_JIT:
		return NODE_JIT;
	default:
		return frame->name ? NODE_USER : NODE_UNNAMED;
	}
}

static char *label_of(const struct call_tree *tree, uint32_t id)
{
	const struct frame *frame = profile_frame(tree->profile, id);
	AUTO_FREE char *name = profile_frame_label(tree->profile, id);

	if (!tree->with_lines || !frame->line)
		return string_copy(name);
	return string_format("%s (%s:%u)", name,
			     basename(profile_string(tree->profile, frame->source)), frame->line);
}

static uint32_t frame_node(struct call_tree *tree, uint32_t parent, uint32_t frame)
{
	struct cached_id *label = cached(&tree->frame_labels, frame);

	if (!label->value) {
		AUTO_FREE char *name = label_of(tree, frame);

		label->value = intern_label(tree, name);
	}
	return child(tree, parent, label->value,
		     kind_of(tree->profile, profile_frame(tree->profile, frame)));
}

/* Goes outwards to the longest stack that has been seen on this base, and builds from there. */
static uint32_t stack_node(struct call_tree *tree, uint32_t base, uint32_t stack)
{
	struct table *known = &tree->stack_nodes;
	uint32_t node = base;

	for (; stack; stack = profile_stack(tree->profile, stack)->caller) {
		uint32_t id = table_intern(known, &(struct stack_node){ base, stack });
		const struct stack_node *row = table_row(known, id);

		if (row->node) {
			node = row->node;
			break;
		}
		array_push(&tree->pending, id);
	}
	while (tree->pending.count) {
		struct stack_node *row =
			table_row(known, tree->pending.items[--tree->pending.count]);

		node = frame_node(tree, node, profile_stack(tree->profile, row->stack)->frame);
		row->node = node;
	}
	return node;
}

static uint32_t wait_node(struct call_tree *tree, uint32_t parent, enum wait_kind kind)
{
	AUTO_FREE char *label = string_format("[%s]", wait_descriptions[kind].words);

	return child(tree, parent, string_table_intern(&tree->labels, label), NODE_WAIT);
}

void call_tree_add(void *context, const struct sample *sample)
{
	struct call_tree *tree = context;
	struct tally key = { sample->stack, profile_thread(tree->profile, sample->thread)->name,
			     sample->thread != 0, sample->cut != CUT_NONE, sample->wait };
	struct tally *tally;

	if (sample->flags & SAMPLE_IDLE && !tree->with_idle &&
	    !tree->profile->facts.numbers[FACT_SHOW_IDLE])
		return;
	tally = table_row(&tree->tallies, table_intern(&tree->tallies, &key));
	tally->weight += sample->weight;
	tree->total += sample->weight;
}

void call_tree_finish(struct call_tree *tree)
{
	for (uint32_t id = 1; id < tree->tallies.count; id++) {
		const struct tally *tally = table_row(&tree->tallies, id);
		uint32_t node = tally->has_thread ? thread_node(tree, tally->thread_name) : 0;

		if (tally->is_cut)
			node = child(tree, node,
				     string_table_intern(&tree->labels, CALL_TREE_TRUNCATED),
				     NODE_TRUNCATED);
		node = stack_node(tree, node, tally->stack);
		if (tally->wait)
			node = wait_node(tree, node, tally->wait);
		((struct node *)table_row(&tree->nodes, node))->self += tally->weight;
	}
	table_clear(&tree->tallies);
}
