/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A page's stacks and samples, as unsigned LEB128 numbers, deflated and in base64. page/model.js
 * reads them:
 *
 *   for each node, before its children:  how many levels up from the last node its parent is,
 *                                        and its style
 *   for each tally, in that order:       how many nodes on from the last tally's its own is,
 *                                        its thread, and how many cells it has; then for each
 *                                        cell, its slot of time and its weight
 */
#ifndef KSAMPLER_VIEW_PAGE_DATA_H
#define KSAMPLER_VIEW_PAGE_DATA_H

#include "profile/call_tree.h"

/* A label in the colour of one kind. */
struct page_style {
	uint32_t label;
	uint32_t kind;
};

struct page_data {
	uint64_t start;	    /* of the first slot */
	uint64_t slot_time; /* 0 if there are no times, and so one slot */
	uint32_t slots;
	double scale; /* the weights have been multiplied by it, to make them whole */
	size_t cells;
	struct table styles;
	byte_array numbers;
};

/* The tallies must have GRAIN_THREAD and GRAIN_ORDER. */
void page_data_init(struct page_data *data, const struct tallies *tallies,
		    const struct call_tree *tree);
void page_data_deinit(struct page_data *data);
void page_data_write(FILE *out, const struct page_data *data);

#endif
