// SPDX-License-Identifier: GPL-2.0-or-later
#include "format/stream.h"

#include <errno.h>

#define READ_BYTES (256 * KIB)

void stream_init(struct stream *stream, int descriptor, const char *name)
{
	*stream = (struct stream){ .descriptor = descriptor, .name = name };
	array_reserve(&stream->buffer, READ_BYTES);
}

void stream_deinit(struct stream *stream)
{
	array_deinit(&stream->buffer);
}

size_t stream_fill(struct stream *stream, size_t wanted)
{
	byte_array *buffer = &stream->buffer;

	while (buffer->count - stream->start < wanted && !stream->ended) {
		ssize_t count;

		if (stream->start) {
			buffer->count -= stream->start;
			memmove(buffer->items, stream_bytes(stream), buffer->count);
			stream->start = 0;
		}
		array_reserve(buffer, READ_BYTES);
		count = read(stream->descriptor, buffer->items + buffer->count, READ_BYTES);
		if (count > 0) {
			buffer->count += count;
		} else if (!count || errno != EINTR) {
			stream->failure = count ? errno : 0;
			stream->ended = true;
		}
	}
	return buffer->count - stream->start;
}
