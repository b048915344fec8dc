/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The wire format of Protocol Buffers, as far as pprof uses it. */
#ifndef KSAMPLER_FORMAT_PROTOBUF_H
#define KSAMPLER_FORMAT_PROTOBUF_H

#include "base/array.h"
#include "base/cursor.h"

struct protobuf_field {
	uint64_t number;
	bool has_bytes; /* a string, a message or packed numbers; else it has a value */
	uint64_t value;
	struct cursor bytes;
};

/* Returns false at the end, and at what is no field, which fails the cursor. */
bool protobuf_next(struct cursor *message, struct protobuf_field *field);

/* Reads a message of plain numbers into values, by field number. Others are passed over. */
bool protobuf_read_numbers(struct cursor message, uint64_t *values, size_t count);

typedef ARRAY(uint64_t) number_array;

/* Appends those of a repeated field, packed or not. */
bool protobuf_append_repeated(const struct protobuf_field *field, number_array *values);

/* A value of 0 is left out, as it is the default. */
void protobuf_put_number(byte_array *message, unsigned int number, uint64_t value);
void protobuf_put_bytes(byte_array *message, unsigned int number, const void *bytes, size_t count);

/* Empties the part, for the next to be made in it. */
void protobuf_put_part(byte_array *message, unsigned int number, byte_array *part);

#endif
