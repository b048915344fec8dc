// SPDX-License-Identifier: GPL-2.0-or-later
#include "view/flamegraph.h"

#include <zlib.h>

#include "base/text.h"
#include "view/assets.h"
#include "view/flame_layout.h"

/* In pixels. The script gets these from the picture. */
#define MARGIN		12
#define BAR_HEIGHT	78
#define ROW_HEIGHT	17
#define CHARACTER_WIDTH 7.25
#define TEXT_PADDING	3
#define MIN_BOX_WIDTH	0.1

/* Boxes under this share are left out altogether, which bounds the picture's size. */
#define MIN_SHARE 1e-6
#define SHADES	  8

/* The class of each kind in the styles, and what the legend calls it. */
static const struct {
	char letter;
	const char *legend;
} kinds[NODE_KIND_COUNT] = {
	[NODE_USER] = { 'u', "user" },	   [NODE_UNNAMED] = { 'n', "unnamed" },
	[NODE_KERNEL] = { 'k', "kernel" }, [NODE_JIT] = { 'j', "JIT" },
	[NODE_THREAD] = { 't', "thread" }, [NODE_TRUNCATED] = { 'x', "truncated" },
	[NODE_WAIT] = { 'w', "wait" },
};

struct picture {
	FILE *out;
	const struct call_tree *tree;
	const char *unit;
	flame_boxes boxes;
	unsigned int width;
	unsigned int height;
	double scale; /* pixels for each count */
	bool has_kind[NODE_KIND_COUNT];
};

static enum node_kind kind_of(const struct picture *picture, const struct flame_box *box)
{
	return box->node ? call_tree_node(picture->tree, box->node)->kind : NODE_THREAD;
}

/* By name, so that a function has one colour in every picture. */
static unsigned int shade_of(const char *label)
{
	return crc32(0, (const Bytef *)label, strlen(label)) % SHADES;
}

static bool is_drawn(const struct picture *picture, const struct flame_box *box)
{
	return box->total * picture->scale >= MIN_BOX_WIDTH;
}

static void write_fitted(FILE *out, const char *label, double width)
{
	long columns = (long)((width - 2 * TEXT_PADDING) / CHARACTER_WIDTH), used = 0;
	size_t length = 0, fitting = 0;
	AUTO_FREE char *part = NULL;

	for (; label[length] && used <= columns; length++) {
		unsigned char byte = label[length];

		if ((byte & 0xc0) == 0x80)
			continue;
		if (used < columns)
			fitting = length;
		/* From U+3000 on, most characters are twice as wide. */
		used += byte >= 0xe3 ? 2 : 1;
	}
	if (used <= columns) {
		text_write_xml(out, label);
	} else if (columns >= 3) {
		part = string_format("%.*s\xe2\x80\xa6", (int)fitting, label);
		text_write_xml(out, part);
	}
}

static void write_box(const struct picture *picture, const struct flame_box *box)
{
	const char *label = call_tree_label(picture->tree, box->node);
	double x = MARGIN + box->start * picture->scale, width = box->total * picture->scale;
	unsigned int y = picture->height - MARGIN - (box->depth + 1) * ROW_HEIGHT;
	FILE *out = picture->out;

	fprintf(out, "<g class=\"%c%u\"><title>", kinds[kind_of(picture, box)].letter,
		shade_of(label));
	text_write_xml(out, label);
	fprintf(out,
		" (%s %s, %.2f%%)</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" "
		"height=\"%d\"/>",
		text_count(box->total).text, picture->unit, 100 * box->total / picture->tree->total,
		x, y, width, ROW_HEIGHT - 1);
	if (width >= 2 * TEXT_PADDING + CHARACTER_WIDTH) {
		fprintf(out, "<text x=\"%.1f\" y=\"%u\">", x + TEXT_PADDING, y + ROW_HEIGHT - 5);
		write_fitted(out, label, width);
		fputs("</text>", out);
	}
	fputs("</g>\n", out);
}

static void write_legend(const struct picture *picture)
{
	int x = 0;

	fprintf(picture->out, "<g id=\"legend\" transform=\"translate(%u)\">",
		picture->width - MARGIN);
	for (size_t kind = NODE_KIND_COUNT; kind-- > 0;) {
		if (!picture->has_kind[kind])
			continue;
		x -= 28 + 7 * (int)strlen(kinds[kind].legend);
		fprintf(picture->out,
			"<g class=\"%c3\"><rect x=\"%d\" y=\"40\" width=\"10\" "
			"height=\"10\"/><text x=\"%d\" y=\"49\">%s</text></g>",
			kinds[kind].letter, x + 14, x + 28, kinds[kind].legend);
	}
	fputs("</g>\n", picture->out);
}

static void write_bar(const struct picture *picture, const struct flamegraph_options *options)
{
	FILE *out = picture->out;

	fprintf(out, "<g id=\"bar\"><rect id=\"backing\" width=\"100%%\" height=\"%d\"/>\n",
		BAR_HEIGHT);
	fprintf(out, "<text id=\"title\" x=\"%d\" y=\"27\">", MARGIN);
	text_write_xml(out, options->title);
	fprintf(out, "</text>\n<text id=\"subtitle\" x=\"%d\" y=\"49\">", MARGIN);
	text_write_xml(out, options->subtitle);
	fprintf(out, "</text>\n<text id=\"details\" x=\"%d\" y=\"69\"/>\n", MARGIN);
	write_legend(picture);
	fputs("</g>\n", out);
}

/* Labels, one on a line; then for each box its depth, label, class, start and total. */
static void write_data(const struct picture *picture)
{
	const struct call_tree *tree = picture->tree;
	AUTO_FREE uint32_t *numbers = memory_zeroed(tree->labels.starts.count, sizeof(uint32_t));
	uint32_t count = 0;
	FILE *out = picture->out;

	fputs("<metadata id=\"labels\">", out);
	array_for_each(box, &picture->boxes) {
		uint32_t *number = &numbers[call_tree_node(tree, box->node)->label];

		if (!*number) {
			*number = ++count;
			text_write_xml(out, call_tree_label(tree, box->node));
			fputc('\n', out);
		}
	}
	fputs("</metadata>\n<metadata id=\"boxes\">", out);
	array_for_each(box, &picture->boxes) {
		fprintf(out, "%u %u %c%u ", box->depth,
			numbers[call_tree_node(tree, box->node)->label] - 1,
			kinds[kind_of(picture, box)].letter,
			shade_of(call_tree_label(tree, box->node)));
		if (box->start == (uint32_t)MIN(box->start, UINT32_MAX) &&
		    box->total == (uint32_t)MIN(box->total, UINT32_MAX))
			fprintf(out, "%u %u\n", (uint32_t)box->start, (uint32_t)box->total);
		else
			fprintf(out, "%.15g %.15g\n", box->start, box->total);
	}
	fputs("</metadata>\n", out);
}

void flamegraph_write(FILE *out, const struct call_tree *tree,
		      const struct flamegraph_options *options)
{
	struct picture picture = { .out = out,
				   .tree = tree,
				   .unit = unit_names[options->unit],
				   .width = options->width ? options->width :
							     FLAMEGRAPH_DEFAULT_WIDTH };
	unsigned int rows = 0;

	picture.scale = (picture.width - 2 * MARGIN) / tree->total;
	flame_layout(tree, tree->total * MIN_SHARE, &picture.boxes);
	array_for_each(box, &picture.boxes) {
		if (is_drawn(&picture, box))
			rows = MAX(rows, box->depth + 1);
		if (box->node)
			picture.has_kind[kind_of(&picture, box)] = true;
	}
	picture.height = BAR_HEIGHT + rows * ROW_HEIGHT + 2 * MARGIN;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" "
		"data-fluid=\"%d\" data-margin=\"%d\" "
		"data-bar=\"%d\" data-row=\"%d\" data-character=\"%g\" data-padding=\"%d\" "
		"data-narrowest=\"%g\" data-unit=\"%s\">\n"
		"<style><![CDATA[\n%s]]></style>\n<rect id=\"background\" width=\"100%%\" "
		"height=\"100%%\"/>\n<g id=\"frames\">\n",
		picture.width, picture.height, !options->width, MARGIN, BAR_HEIGHT, ROW_HEIGHT,
		CHARACTER_WIDTH, TEXT_PADDING, MIN_BOX_WIDTH, picture.unit, flamegraph_style);
	array_for_each(box, &picture.boxes)
		if (is_drawn(&picture, box))
			write_box(&picture, box);
	fputs("</g>\n", out);
	write_bar(&picture, options);
	write_data(&picture);
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flamegraph_script);
	array_deinit(&picture.boxes);
}
