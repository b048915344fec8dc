// SPDX-License-Identifier: GPL-2.0-or-later
#include "view/page_data.h"

#include <math.h>
#include <zlib.h>

#include "base/clock.h"

/* Finer slots make more cells, and a large profile has to open quickly too. */
#define MOST_SLOTS	    600
#define MOST_SLOTS_IF_LARGE 127
#define LARGE_MOMENTS	    1000000

static void choose_slots(struct page_data *data, const struct tallies *tallies)
{
	static const uint64_t steps[] = { 1, 2, 5 };
	static const uint64_t seconds[] = { 1,	 2,   5,    10,	  15,	30,    60,    120,  300,
					    600, 900, 1800, 3600, 7200, 21600, 43200, 86400 };
	const struct facts *facts = &tallies->profile->facts;
	uint64_t most = tallies->moments.count > LARGE_MOMENTS ? MOST_SLOTS_IF_LARGE : MOST_SLOTS;
	uint64_t first = UINT64_MAX, last = 0, period = 0, least;

	data->slots = 1;
	if (!(facts->traits & TRAIT_TIMES))
		return;
	array_for_each(moment, &tallies->moments) {
		first = MIN(first, moment->time);
		last = MAX(last, moment->time);
	}
	if (facts->traits & TRAIT_RECORDER) {
		first = 0;
		last = MAX(last, facts->numbers[FACT_DURATION] -
					 MIN(facts->numbers[FACT_DURATION], MILLISECOND));
	}
	if (facts->numbers[FACT_FREQUENCY])
		period = SECOND / facts->numbers[FACT_FREQUENCY];
	/* A slot that holds only a few periods shows their rounding, and not the load. */
	least = MAX((last - first) / (most - 2) + 1, MIN(20 * period, (last - first) / 20));
	least = MAX(least, facts->numbers[FACT_RESOLUTION]);
	for (uint64_t power = MICROSECOND; power < SECOND && !data->slot_time; power *= 10)
		for (size_t i = 0; i < COUNT_OF(steps) && !data->slot_time; i++)
			data->slot_time = steps[i] * power >= least ? steps[i] * power : 0;
	for (size_t i = 0; i < COUNT_OF(seconds) && !data->slot_time; i++)
		data->slot_time = seconds[i] * SECOND >= least ? seconds[i] * SECOND : 0;
	if (!data->slot_time)
		data->slot_time = least;
	data->start = first - first % data->slot_time;
	data->slots = (last - data->start) / data->slot_time + 1;
}

static void choose_scale(struct page_data *data, const struct tallies *tallies, double total)
{
	bool is_whole = total < 0x1p62;

	array_for_each(moment, &tallies->moments)
		is_whole &= moment->weight == floor(moment->weight);
	data->scale = is_whole ? 1 : exp2(floor(50 - log2(total)));
}

static void put(struct page_data *data, uint64_t number)
{
	bytes_append_varint(&data->numbers, number);
}

struct sibling {
	uint32_t rank;
	uint32_t node;
	uint32_t depth;
};

static int compare_backwards(const void *left, const void *right)
{
	return COMPARE(((const struct sibling *)right)->rank, ((const struct sibling *)left)->rank);
}

/* Returns, to be freed, each node's place in the page. */
static uint32_t *put_nodes(struct page_data *data, const struct call_tree *tree)
{
	uint32_t *places = memory_zeroed(tree->nodes.count, sizeof(uint32_t)), count = 0, depth = 0;
	AUTO_FREE uint32_t *ranks = call_tree_rank_labels(tree);
	struct kin kin = call_tree_kin(tree);
	ARRAY(struct sibling) pending = { 0 };

	array_push(&pending, (struct sibling){ 0 });
	while (pending.count) {
		struct sibling next = pending.items[--pending.count];
		const struct node *node = call_tree_node(tree, next.node);
		size_t first = pending.count;

		places[next.node] = count++;
		put(data, depth + 1 - next.depth);
		put(data,
		    table_intern(&data->styles, &(struct page_style){ node->label, node->kind }) -
			    1);
		depth = next.depth;
		for (uint32_t id = kin.first_child[next.node]; id; id = kin.next_sibling[id])
			array_push(&pending,
				   (struct sibling){ ranks[call_tree_node(tree, id)->label], id,
						     depth + 1 });
		qsort(pending.items + first, pending.count - first, sizeof(next),
		      compare_backwards);
	}
	kin_deinit(&kin);
	array_deinit(&pending);
	return places;
}

struct slice {
	uint32_t slot;
	double weight;
} __attribute__((packed));

/* Returns, to be freed, each tally's slices; ends has where those of each end. */
static struct slice *slice_moments(const struct page_data *data, const struct tallies *tallies,
				   size_t *ends)
{
	struct slice *slices = memory_zeroed(tallies->moments.count + 1, sizeof(*slices));

	for (uint32_t id = 1; id + 1 < tallies->rows.count; id++)
		ends[id + 1] = ends[id] + tallies_row(tallies, id)->count;
	array_for_each(moment, &tallies->moments)
		slices[ends[moment->tally]++] = (struct slice){
			data->slot_time ? (moment->time - data->start) / data->slot_time : 0,
			moment->weight
		};
	return slices;
}

static void put_cells(struct page_data *data, struct slice *slices, size_t count)
{
	size_t cells = 0;

	for (size_t i = 0; i < count; i++) {
		if (cells && slices[cells - 1].slot == slices[i].slot)
			slices[cells - 1].weight += slices[i].weight;
		else
			slices[cells++] = slices[i];
	}
	put(data, cells);
	for (size_t i = 0; i < cells; i++) {
		put(data, slices[i].slot);
		put(data, (uint64_t)llround(slices[i].weight * data->scale));
	}
	data->cells += cells;
}

void page_data_init(struct page_data *data, const struct tallies *tallies,
		    const struct call_tree *tree)
{
	AUTO_FREE size_t *ends = memory_zeroed(tallies->rows.count, sizeof(size_t));
	AUTO_FREE uint32_t *first = memory_zeroed(tree->nodes.count, sizeof(uint32_t));
	AUTO_FREE uint32_t *next = memory_zeroed(tallies->rows.count, sizeof(uint32_t));
	AUTO_FREE struct slice *slices = NULL;
	AUTO_FREE uint32_t *places = NULL;

	*data = (struct page_data){ .slots = 0 };
	table_init(&data->styles, sizeof(struct page_style), sizeof(struct page_style));
	choose_slots(data, tallies);
	choose_scale(data, tallies, tree->total);
	places = put_nodes(data, tree);
	slices = slice_moments(data, tallies, ends);
	for (uint32_t id = 1; id < tallies->rows.count; id++) {
		next[id] = first[places[tree->leaves[id]]];
		first[places[tree->leaves[id]]] = id;
	}
	for (uint32_t place = 0, last = 0; place < tree->nodes.count; place++) {
		for (uint32_t id = first[place]; id; id = next[id], last = place) {
			put(data, place - last);
			put(data, tallies_row(tallies, id)->thread);
			put_cells(data, slices + ends[id - 1], ends[id] - ends[id - 1]);
		}
	}
}

void page_data_deinit(struct page_data *data)
{
	table_deinit(&data->styles);
	array_deinit(&data->numbers);
}

void page_data_write(FILE *out, const struct page_data *data)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	uLongf count = compressBound(data->numbers.count);
	AUTO_FREE uint8_t *packed = memory_zeroed(count + 2, 1);

	if (compress2(packed, &count, data->numbers.items, data->numbers.count, 2) != Z_OK)
		memory_require(NULL);
	for (size_t i = 0; i < count; i += 3) {
		uint32_t bits = packed[i] << 16 | packed[i + 1] << 8 | packed[i + 2];

		for (size_t j = 0; j < 4; j++)
			fputc_unlocked(i + j <= count ? digits[bits >> (18 - 6 * j) & 63] : '=',
				       out);
	}
}
