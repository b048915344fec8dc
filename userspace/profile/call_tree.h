/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Samples merged by the labels of their frames: what folded text and flame graphs show. Under
 * the root come threads' names, then "[truncated]" for stacks that miss their root, then frames.
 * A wait ends with its kind, such as "[sleeping]".
 */
#ifndef KSAMPLER_PROFILE_CALL_TREE_H
#define KSAMPLER_PROFILE_CALL_TREE_H

#include "profile/profile.h"

#define CALL_TREE_TRUNCATED "[truncated]"

enum node_kind {
	NODE_USER,
	NODE_UNNAMED,
	NODE_KERNEL,
	NODE_JIT,
	NODE_THREAD,
	NODE_TRUNCATED,
	NODE_WAIT,
	NODE_KIND_COUNT,
};

/* A node's id is above its parent's. Id 0 is the root. */
struct node {
	uint32_t parent;
	uint32_t label; /* clean text with no semicolon */
	uint32_t kind;
	double self;
};

struct call_tree {
	const struct profile *profile;
	bool with_idle;
	bool with_lines; /* labels end in " (file.c:12)"; set it before call_tree_finish */
	struct string_table labels;
	struct table nodes;
	double total;

	struct table tallies;
	struct table thread_nodes; /* caches, from the profile's ids */
	struct table frame_labels;
	struct table stack_nodes;
	id_array pending;
};

/* Idle samples are left out unless with_idle, or the profile's facts, ask for them. */
void call_tree_init(struct call_tree *tree, const struct profile *profile, bool with_idle);
void call_tree_deinit(struct call_tree *tree);

/* A sample_sink function. The profile must not forget its ids meanwhile. */
void call_tree_add(void *tree, const struct sample *sample);

/* Makes the nodes. Call it when reading has ended, since a frame's name can follow its samples. */
void call_tree_finish(struct call_tree *tree);

static inline const struct node *call_tree_node(const struct call_tree *tree, uint32_t id)
{
	return table_row(&tree->nodes, id);
}

static inline const char *call_tree_label(const struct call_tree *tree, uint32_t id)
{
	return id ? string_table_text(&tree->labels, call_tree_node(tree, id)->label) : "all";
}

#endif
