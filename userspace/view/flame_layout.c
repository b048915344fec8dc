// SPDX-License-Identifier: GPL-2.0-or-later
#include "view/flame_layout.h"

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct call_tree *tree = context;
	uint32_t one = *(const uint32_t *)left, other = *(const uint32_t *)right;
	int order = COMPARE(call_tree_node(tree, one)->parent, call_tree_node(tree, other)->parent);

	if (!order)
		order = strcmp(call_tree_label(tree, one), call_tree_label(tree, other));
	return order ? order :
		       COMPARE(call_tree_node(tree, one)->kind, call_tree_node(tree, other)->kind);
}

void flame_layout(const struct call_tree *tree, double min_total, flame_boxes *boxes)
{
	uint32_t count = tree->nodes.count;
	AUTO_FREE double *totals = memory_zeroed(count, sizeof(double));
	AUTO_FREE uint32_t *sorted = memory_zeroed(count, sizeof(uint32_t));
	/* One past the place in sorted of each node's last child. */
	AUTO_FREE uint32_t *children_end = memory_zeroed(count, sizeof(uint32_t));
	flame_boxes pending = { 0 };

	for (uint32_t id = count - 1; id; id--) {
		totals[id] += call_tree_node(tree, id)->self;
		totals[call_tree_node(tree, id)->parent] += totals[id];
		sorted[id - 1] = id;
	}
	qsort_r(sorted, count - 1, sizeof(*sorted), compare_nodes, (void *)tree);
	for (uint32_t i = 0; i + 1 < count; i++)
		children_end[call_tree_node(tree, sorted[i])->parent] = i + 1;

	array_push(&pending, (struct flame_box){ .total = tree->total });
	while (pending.count) {
		struct flame_box box = pending.items[--pending.count];
		double end = box.start + box.total - call_tree_node(tree, box.node)->self;

		array_push(boxes, box);
		for (uint32_t i = children_end[box.node];
		     i-- > 0 && call_tree_node(tree, sorted[i])->parent == box.node;) {
			double total = totals[sorted[i]];

			end -= total;
			if (total > 0 && total >= min_total)
				array_push(&pending, (struct flame_box){ sorted[i], box.depth + 1,
									 MAX(end, 0), total });
		}
	}
	array_deinit(&pending);
}
