// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <math.h>

#include "format/folded.h"

/*
 * A node stands for two things, which sort apart: its own line, and the lines below it, whose
 * text goes on with a semicolon. So "a" comes before "a.b", and that before "a;b".
 */
struct entry {
	const char *text;
	uint32_t node;
	bool is_below;
};

/* Entries that are yet to be written, after a prefix of this length. */
struct level {
	size_t first;
	size_t prefix;
};

struct writer {
	FILE *out;
	const struct call_tree *tree;
	const double *before;
	struct kin kin;
	ARRAY(struct entry) entries; /* the next is the last */
	byte_array prefix;
};

static int compare_backwards(const void *left, const void *right)
{
	const struct entry *one = right, *other = left;
	const char *first = one->text, *second = other->text;

	while (*first && *first == *second) {
		first++;
		second++;
	}
	return COMPARE(*first ? (uint8_t)*first : one->is_below * ';',
		       *second ? (uint8_t)*second : other->is_below * ';');
}

static bool has_line(const struct writer *writer, uint32_t node)
{
	return call_tree_node(writer->tree, node)->self > 0 ||
	       (writer->before && writer->before[node] > 0);
}

static void add_children(struct writer *writer, uint32_t parent)
{
	for (uint32_t id = writer->kin.first_child[parent]; id; id = writer->kin.next_sibling[id]) {
		const char *text =
			call_tree_text(writer->tree, call_tree_node(writer->tree, id)->label);

		if (has_line(writer, id))
			array_push(&writer->entries, (struct entry){ text, id, false });
		if (writer->kin.first_child[id])
			array_push(&writer->entries, (struct entry){ text, id, true });
	}
}

static void write_count(FILE *out, double count)
{
	if (count == floor(count) && count < 0x1p64)
		fprintf(out, " %" PRIu64, (uint64_t)count);
	else
		fprintf(out, " %.15g", count);
}

static void write_line(struct writer *writer, const struct entry *same, size_t count)
{
	double before = 0, after = 0;

	for (size_t i = 0; i < count; i++) {
		before += writer->before ? writer->before[same[i].node] : 0;
		after += call_tree_node(writer->tree, same[i].node)->self;
	}
	fwrite(writer->prefix.items, 1, writer->prefix.count, writer->out);
	fputs(same->text, writer->out);
	if (writer->before)
		write_count(writer->out, before);
	write_count(writer->out, after);
	fputc('\n', writer->out);
}

static void sort_from(struct writer *writer, size_t first)
{
	qsort(writer->entries.items + first, writer->entries.count - first, sizeof(struct entry),
	      compare_backwards);
}

/* Nodes that differ in kind alone read the same, so they are taken together. */
static void write_all(struct writer *writer)
{
	ARRAY(struct level) levels = { 0 };
	ARRAY(struct entry) same = { 0 };

	array_push(&levels, (struct level){ 0, 0 });
	while (writer->entries.count) {
		const struct entry *entries = writer->entries.items;
		size_t *count = &writer->entries.count;

		while (levels.items[levels.count - 1].first >= *count)
			levels.count--;
		writer->prefix.count = levels.items[levels.count - 1].prefix;
		same.count = 0;
		do
			array_push(&same, entries[--*count]);
		while (*count > levels.items[levels.count - 1].first &&
		       !compare_backwards(same.items, &entries[*count - 1]));
		if (!same.items->is_below) {
			write_line(writer, same.items, same.count);
			continue;
		}
		bytes_append(&writer->prefix, same.items->text, strlen(same.items->text));
		array_push(&writer->prefix, ';');
		array_push(&levels, (struct level){ *count, writer->prefix.count });
		array_for_each(entry, &same)
			add_children(writer, entry->node);
		sort_from(writer, levels.items[levels.count - 1].first);
	}
	array_deinit(&levels);
	array_deinit(&same);
}

void folded_write(FILE *out, const struct call_tree *tree, const double *before)
{
	struct writer writer = { out, tree, before, call_tree_kin(tree) };

	array_reserve(&writer.prefix, 1);
	array_reserve(&writer.entries, 1);
	if (has_line(&writer, 0))
		array_push(&writer.entries, (struct entry){ "[unknown]", 0, false });
	add_children(&writer, 0);
	sort_from(&writer, 0);
	write_all(&writer);
	kin_deinit(&writer.kin);
	array_deinit(&writer.entries);
	array_deinit(&writer.prefix);
}
