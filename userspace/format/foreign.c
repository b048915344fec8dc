// SPDX-License-Identifier: GPL-2.0-or-later
#include "format/foreign.h"

#include "base/span.h"

#define SNIFFED_BYTES 512

#define NAME_THE_SOURCE "name the recording that it was made from"
#define TO_UTF_8	"convert it first: iconv -f utf-16 -t utf-8"

static const struct {
	const char *signature, *what, *remedy;
} foreign_formats[] = {
	{ "\177ELF", "a program", "to profile it, use ksampler record" },
	{ "\xff\xfe", "UTF-16 text", TO_UTF_8 },
	{ "\xfe\xff", "UTF-16 text", TO_UTF_8 },
	{ "\x1f\x8b", "gzipped twice", "pipe it in from zcat" },
	{ "\x28\xb5\x2f\xfd", "compressed with zstd", "pipe it in from zstdcat" },
	{ "\xfd\x37zXZ", "compressed with xz", "pipe it in from xzcat" },
	{ "BZh9", "compressed with bzip2", "pipe it in from bzcat" },
	{ "PK\x03\x04", "a zip archive", "unpack it first" },
	{ "FLR", "a Java Flight Recorder file", "fold it first: jfrconv -o collapsed" },
	{ "2ELIFREP", "a perf.data file from a big-endian machine",
	  "pipe in perf script's output" },
	{ "PERFFILE", "a perf.data file from before Linux 3.4", "pipe in perf script's output" },
	{ "<?xml", "XML, such as a finished flame graph", NAME_THE_SOURCE },
	{ "<svg", "a finished picture", NAME_THE_SOURCE },
	{ "<!DOCTYPE", "a web page, such as a finished flame graph", NAME_THE_SOURCE },
	{ "{\"", "JSON", NAME_THE_SOURCE },
	{ "{\n", "JSON", NAME_THE_SOURCE },
	{ "# To display the perf.data header", "the output of perf report", "name the perf.data" },
};

struct error *foreign_refuse(struct stream *stream)
{
	size_t buffered = stream_fill(stream, SNIFFED_BYTES);
	struct span start = { (const char *)stream_bytes(stream), MIN(buffered, SNIFFED_BYTES) };
	bool is_binary = memchr(start.text, '\0', start.length);

	if (!start.length)
		return error_advise(error_create("%s is empty", stream->name),
				    "name a recording, or a file of stacks");
	for (size_t i = 0; i < COUNT_OF(foreign_formats); i++) {
		const char *signature = foreign_formats[i].signature;

		/* A function's name may begin with three capitals too. */
		if (span_starts_with(start, signature) &&
		    (is_binary || strcmp(signature, "FLR") != 0))
			return error_advise(
				error_create("%s is %s, which is no profile that can be read",
					     stream->name, foreign_formats[i].what),
				"%s", foreign_formats[i].remedy);
	}
	if (is_binary)
		return error_advise(
			error_create("%s is binary data, but in no format that is known",
				     stream->name),
			"name a recording, a perf.data file or a pprof profile");
	return NULL;
}
