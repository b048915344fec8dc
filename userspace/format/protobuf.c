// SPDX-License-Identifier: GPL-2.0-or-later
#include "format/protobuf.h"

enum wire_type { VARINT = 0, FIXED_64 = 1, BYTES = 2, FIXED_32 = 5 };

bool protobuf_next(struct cursor *message, struct protobuf_field *field)
{
	uint64_t key;

	if (!message->left)
		return false;
	key = cursor_varint(message);
	*field = (struct protobuf_field){ key >> 3, (key & 7) == BYTES };
	if (field->has_bytes)
		field->bytes = cursor_part(message, cursor_varint(message));
	else if ((key & 7) == VARINT)
		field->value = cursor_varint(message);
	else if ((key & 7) == FIXED_64 || (key & 7) == FIXED_32)
		field->value = cursor_number(message, (key & 7) == FIXED_64 ? 8 : 4);
	else
		cursor_fail(message);
	if (!field->number)
		cursor_fail(message);
	return !message->failed;
}

bool protobuf_read_numbers(struct cursor message, uint64_t *values, size_t count)
{
	struct protobuf_field field;

	memset(values, 0, count * sizeof(*values));
	while (protobuf_next(&message, &field))
		if (field.number < count)
			values[field.number] = field.value;
	return !message.failed;
}

bool protobuf_append_repeated(const struct protobuf_field *field, number_array *values)
{
	struct cursor packed = field->bytes;

	if (!field->has_bytes)
		array_push(values, field->value);
	while (packed.left)
		array_push(values, cursor_varint(&packed));
	return !packed.failed;
}

void protobuf_put_number(byte_array *message, unsigned int number, uint64_t value)
{
	if (!value)
		return;
	bytes_append_varint(message, number << 3 | VARINT);
	bytes_append_varint(message, value);
}

void protobuf_put_bytes(byte_array *message, unsigned int number, const void *bytes, size_t count)
{
	bytes_append_varint(message, number << 3 | BYTES);
	bytes_append_varint(message, count);
	bytes_append(message, bytes, count);
}

void protobuf_put_part(byte_array *message, unsigned int number, byte_array *part)
{
	protobuf_put_bytes(message, number, part->items, part->count);
	part->count = 0;
}
