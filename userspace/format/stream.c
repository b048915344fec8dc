// SPDX-License-Identifier: GPL-2.0-or-later
#include "format/stream.h"

#include <fcntl.h>
#include <sys/stat.h>

#define READ_BYTES (256 * KIB)

void stream_init(struct stream *stream, int descriptor, const char *name)
{
	*stream = (struct stream){ .descriptor = descriptor, .name = name };
	stream->file = gzdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "r");
	array_reserve(&stream->buffer, READ_BYTES);
	stream->ended = !stream->file;
	if (stream->ended)
		stream->failure = error_errno("cannot read %s", name);
}

void stream_deinit(struct stream *stream)
{
	gzclose(stream->file);
	error_destroy(stream->failure);
	array_deinit(&stream->buffer);
}

static void end(struct stream *stream)
{
	int status;

	gzerror(stream->file, &status);
	stream->ended = true;
	if (status == Z_ERRNO)
		stream->failure = error_errno("cannot read %s", stream->name);
	else if (status != Z_OK)
		stream->failure =
			error_advise(error_create("%s is gzipped, but %s", stream->name,
						  status == Z_BUF_ERROR ? "cut short" : "damaged"),
				     "copy it again; or pipe it in from zcat, which gives the part "
				     "that is sound");
}

size_t stream_fill(struct stream *stream, size_t wanted)
{
	byte_array *buffer = &stream->buffer;

	while (buffer->count - stream->start < wanted && !stream->ended) {
		int count;

		if (stream->start) {
			buffer->count -= stream->start;
			memmove(buffer->items, stream_bytes(stream), buffer->count);
			stream->start = 0;
		}
		array_reserve(buffer, READ_BYTES);
		count = gzread(stream->file, buffer->items + buffer->count, READ_BYTES);
		if (count > 0)
			buffer->count += count;
		else
			end(stream);
	}
	return buffer->count - stream->start;
}

struct error *stream_check(struct stream *stream, struct error *other)
{
	struct error *failure = stream->failure;

	stream->failure = NULL;
	return error_first(failure, other);
}

bool stream_is_plain_file(const struct stream *stream)
{
	struct stat status;

	return gzdirect(stream->file) && !fstat(stream->descriptor, &status) &&
	       S_ISREG(status.st_mode) &&
	       lseek(stream->descriptor, 0, SEEK_CUR) == gztell(stream->file);
}
