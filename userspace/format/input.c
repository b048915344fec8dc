// SPDX-License-Identifier: GPL-2.0-or-later
#include "format/input.h"

#include <errno.h>

#include "format/chunk.h"
#include "format/folded.h"
#include "format/recording_reader.h"

#define SNIFFED_BYTES 512

static const struct {
	const char *signature, *what, *remedy;
} foreign_formats[] = {
	{ "PERFILE2", "a perf.data file", "fold it first: perf script | stackcollapse-perf.pl" },
	{ "\x1f\x8b", "compressed with gzip", "unpack it first, or pipe it in from zcat" },
	{ "\177ELF", "a program", "to profile it, use ksampler record" },
	{ "\xff\xfe", "UTF-16 text", "convert it first: iconv -f utf-16 -t utf-8" },
	{ "\xfe\xff", "UTF-16 text", "convert it first: iconv -f utf-16 -t utf-8" },
	{ "<?xml", "XML, such as a finished flame graph",
	  "name the recording that it was made from" },
};

static struct error *refuse_foreign(struct stream *stream)
{
	size_t buffered = stream_fill(stream, SNIFFED_BYTES), count = MIN(buffered, SNIFFED_BYTES);
	const uint8_t *bytes = stream_bytes(stream);

	if (!count)
		return error_advise(error_create("%s is empty", stream->name),
				    "name a recording, or a file of folded stacks");
	for (size_t i = 0; i < COUNT_OF(foreign_formats); i++) {
		size_t length = strlen(foreign_formats[i].signature);

		if (count >= length && !memcmp(bytes, foreign_formats[i].signature, length))
			return error_advise(
				error_create("%s is %s, not a recording or folded stacks",
					     stream->name, foreign_formats[i].what),
				"%s", foreign_formats[i].remedy);
	}
	if (memchr(bytes, '\0', count))
		return error_advise(
			error_create("%s is binary data, but not a recording", stream->name),
			"name a file that ksampler record wrote");
	return NULL;
}

struct error *input_read(struct stream *stream, struct profile *profile, struct sample_sink sink,
			 struct notes *warnings)
{
	struct error *error;

	if (chunk_stream_is_recording(stream))
		error = recording_read(stream, profile, sink, warnings);
	else if (!(error = refuse_foreign(stream)))
		error = folded_read(stream, profile, sink, warnings);
	if (!stream->failure)
		return error;
	errno = stream->failure;
	return error_first(error_errno("cannot read %s", stream->name), error);
}
