// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "format/folded.h"

struct line {
	char *frames;
	double count;
};

static const char *suffix_of(const struct node *node, bool mark_kernel)
{
	return mark_kernel && node->kind == NODE_KERNEL ? "_[k]" : "";
}

/* Fills the text from its end, since nodes lead from the leaf to the root. */
static char *join_frames(const struct call_tree *tree, uint32_t leaf, bool mark_kernel)
{
	size_t length = 0;
	char *text, *start;

	if (!leaf)
		return string_copy("[unknown]");
	for (uint32_t id = leaf; id; id = call_tree_node(tree, id)->parent)
		length += strlen(call_tree_label(tree, id)) +
			  strlen(suffix_of(call_tree_node(tree, id), mark_kernel)) + 1;
	text = memory_resize(NULL, length, 1);
	start = text + length;
	for (uint32_t id = leaf; id; id = call_tree_node(tree, id)->parent) {
		const char *label = call_tree_label(tree, id);
		const char *suffix = suffix_of(call_tree_node(tree, id), mark_kernel);

		start -= strlen(label) + strlen(suffix) + 1;
		*stpcpy(stpcpy(start, label), suffix) = id == leaf ? '\0' : ';';
	}
	return text;
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(((const struct line *)left)->frames, ((const struct line *)right)->frames);
}

void folded_write(FILE *out, const struct call_tree *tree, bool mark_kernel)
{
	ARRAY(struct line) lines = { 0 };

	for (uint32_t id = 0; id < tree->nodes.count; id++)
		if (call_tree_node(tree, id)->self > 0)
			array_push(&lines, (struct line){ join_frames(tree, id, mark_kernel),
							  call_tree_node(tree, id)->self });
	array_sort(&lines, compare_lines);

	array_for_each(line, &lines) {
		/* Nodes that differ in kind alone read the same. */
		if (line + 1 < lines.items + lines.count && !compare_lines(line, line + 1))
			line[1].count += line->count;
		else if (line->count == floor(line->count))
			fprintf(out, "%s %.0f\n", line->frames, line->count);
		else
			fprintf(out, "%s %.15g\n", line->frames, line->count);
		free(line->frames);
	}
	array_deinit(&lines);
}
