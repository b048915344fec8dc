/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A call tree as the boxes of a flame graph. */
#ifndef KSAMPLER_VIEW_FLAME_LAYOUT_H
#define KSAMPLER_VIEW_FLAME_LAYOUT_H

#include "profile/call_tree.h"

struct flame_box {
	uint32_t node;
	uint32_t depth;
	double start; /* like total, in the tree's counts */
	double total;
};

typedef ARRAY(struct flame_box) flame_boxes;

/*
 * Appends a box for each node whose total is at least min_total: every one before its children,
 * and those in the order of their labels.
 */
void flame_layout(const struct call_tree *tree, double min_total, flame_boxes *boxes);

#endif
