// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/btf.h"

/* By kind, the 32-bit words that follow a type's header: once, and for each of its members. */
static const struct {
	uint8_t fixed, each;
} tails[] = {
	[1] = { 1, 0 },	 /* integer */
	[3] = { 3, 0 },	 /* array */
	[4] = { 0, 3 },	 /* struct */
	[5] = { 0, 3 },	 /* union */
	[6] = { 0, 2 },	 /* enum */
	[13] = { 0, 2 }, /* prototype */
	[14] = { 1, 0 }, /* variable */
	[15] = { 0, 3 }, /* section */
	[17] = { 1, 0 }, /* tag */
	[19] = { 0, 3 }, /* 64-bit enum */
};

static struct cursor take_section(struct cursor *header, struct cursor body)
{
	cursor_take(&body, cursor_u32(header), 1);
	return cursor_part(&body, cursor_u32(header));
}

static void skip_type(struct cursor *types)
{
	uint32_t info = cursor_u64(types) >> 32, kind = info >> 24 & 0x1f;

	if (kind < COUNT_OF(tails))
		cursor_take(types, 1 + tails[kind].fixed + tails[kind].each * (info & 0xffff),
			    sizeof(uint32_t));
	else
		cursor_fail(types);
}

const char *btf_type_name(struct cursor btf, uint32_t id)
{
	struct cursor header = btf, types, strings;

	cursor_take(&btf, cursor_u64(&header) >> 32, 1); /* after magic, version and flags */
	types = take_section(&header, btf);
	strings = take_section(&header, btf);
	for (uint32_t next = 1; next < id && !types.failed; next++)
		skip_type(&types);
	cursor_take(&strings, cursor_u32(&types), 1);
	return id && !types.failed ? cursor_string(&strings) : NULL;
}
