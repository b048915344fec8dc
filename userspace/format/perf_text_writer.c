// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "format/perf_text.h"
#include "profile/call_tree.h"
#include "profile/summary.h"

#define KERNEL_OBJECT "[kernel.kallsyms]"
/* Where vmlinux has its text. A recording keeps offsets, and not where the kernel was loaded. */
#define KERNEL_LINK_ADDRESS UINT64_C(0xffffffff81000000)

const char *const perf_field_names[FIELD_COUNT] = { "comm",   "pid",	 "tid",	 "cpu", "time",
						    "period", "event",	 "ip",	 "sym", "symoff",
						    "dso",    "srcline", "trace" };

struct writer {
	FILE *out;
	const struct profile *profile;
	const struct perf_text_options *options;
	double period; /* for a weight of 1 */
	char *event;
	struct string_table texts; /* of frames and threads, as they are printed */
	id_array frames, threads;
};

/* Other tools know JIT code by the path of a perf map, so such a frame needs its pid. */
static bool is_jit(const struct profile *profile, const struct frame *frame)
{
	const struct object *object = profile_object(profile, frame->object);

	return object->kind == OBJECT_JIT &&
	       !text_starts_with(profile_string(profile, object->path), "/tmp/perf-");
}

static void write_frame(FILE *out, const struct writer *writer, const struct frame *frame,
			uint32_t pid)
{
	const struct profile *profile = writer->profile;
	const struct object *object = profile_object(profile, frame->object);
	const char *path = profile_string(profile, object->path);
	const bool *fields = writer->options->fields;
	bool is_core = object->kind == OBJECT_KERNEL && (!*path || !strcmp(path, "[kernel]"));

	fputc('\t', out);
	if (fields[FIELD_IP])
		fprintf(out, "%16" PRIx64, frame->offset + (is_core ? KERNEL_LINK_ADDRESS : 0));
	if (fields[FIELD_SYM]) {
		fputc(' ', out);
		text_write(out, frame->name ? profile_string(profile, frame->name) : "[unknown]");
		if (frame->name && fields[FIELD_SYMOFF])
			fprintf(out, "+0x%" PRIx64, frame->offset - frame->function);
	}
	if (fields[FIELD_DSO] && is_jit(profile, frame)) {
		fprintf(out, " (/tmp/perf-%u.map)", pid);
	} else if (fields[FIELD_DSO]) {
		fputs(" (", out);
		text_write(out, profile_is_inlined_call(profile, frame) ? "inlined" :
				is_core					? KERNEL_OBJECT :
				*path					? path :
									  "[unknown]");
		fputc(')', out);
	}
	if (fields[FIELD_SRCLINE] && frame->line) {
		fputs("\n  ", out);
		text_write(out, basename(profile_string(profile, frame->source)));
		fprintf(out, ":%u", frame->line);
	}
	fputc('\n', out);
}

static void write_known_frame(struct writer *writer, uint32_t id, uint32_t pid)
{
	const struct frame *frame = profile_frame(writer->profile, id);
	uint32_t *known = ids_at(&writer->frames, id);

	if (writer->options->hides_inlined && profile_is_inlined_call(writer->profile, frame))
		return;
	if (is_jit(writer->profile, frame)) {
		write_frame(writer->out, writer, frame, pid);
		return;
	}
	if (!*known) {
		AUTO_FREE char *text = NULL;
		size_t size;
		FILE *memory = memory_require(open_memstream(&text, &size));

		write_frame(memory, writer, frame, pid);
		fclose(memory);
		*known = string_table_intern(&writer->texts, memory_require(text));
	}
	fputs(string_table_text(&writer->texts, *known), writer->out);
}

/* What a folded stack has beside its frames goes in as a frame, for other tools to show. */
static void write_remark(const struct writer *writer, const char *words)
{
	const bool *fields = writer->options->fields;

	if (fields[FIELD_SYM])
		fprintf(writer->out, "\t%s [%s]%s\n", fields[FIELD_IP] ? "               0" : "",
			words, fields[FIELD_DSO] ? " ([unknown])" : "");
}

static const char *thread_name(struct writer *writer, uint32_t id)
{
	uint32_t *known = ids_at(&writer->threads, id);

	if (!*known) {
		AUTO_FREE char *name = text_clean(
			profile_string(writer->profile, profile_thread(writer->profile, id)->name));

		*known = string_table_intern(&writer->texts, *name ? name : "[unknown]");
	}
	return string_table_text(&writer->texts, *known);
}

static void write_sample_line(struct writer *writer, const struct moment *moment,
			      const struct tally *tally)
{
	const struct thread *thread = profile_thread(writer->profile, tally->thread);
	const bool *fields = writer->options->fields;
	bool is_fine = writer->options->with_nanoseconds;
	FILE *out = writer->out;

	if (fields[FIELD_COMM])
		fprintf(out, "%s ", thread_name(writer, tally->thread));
	if (fields[FIELD_PID] && fields[FIELD_TID])
		fprintf(out, "%5u/%-5u ", thread->pid, thread->tid);
	else if (fields[FIELD_PID] || fields[FIELD_TID])
		fprintf(out, "%5u ", fields[FIELD_PID] ? thread->pid : thread->tid);
	if (fields[FIELD_CPU] && writer->profile->facts.traits & TRAIT_CPUS)
		fprintf(out, "[%03u] ", moment->cpu);
	if (fields[FIELD_TIME])
		fprintf(out, "%5" PRIu64 ".%0*" PRIu64 ": ", moment->time / SECOND, is_fine ? 9 : 6,
			moment->time % SECOND / (is_fine ? 1 : MICROSECOND));
	if (fields[FIELD_PERIOD])
		fprintf(out, "%10.0f ", MAX(round(moment->weight * writer->period), 1));
	if (fields[FIELD_EVENT])
		fprintf(out, "%s: ", writer->event);
	fputc('\n', out);
}

static void write_sample(struct writer *writer, const struct moment *moment,
			 const struct tally *tally)
{
	const struct profile *profile = writer->profile;
	const bool *fields = writer->options->fields;

	write_sample_line(writer, moment, tally);
	if (!fields[FIELD_IP] && !fields[FIELD_SYM] && !fields[FIELD_DSO])
		return;
	if (tally->wait)
		write_remark(writer, wait_descriptions[tally->wait].words);
	for (uint32_t id = tally->stack; id; id = profile_stack(profile, id)->caller)
		write_known_frame(writer, profile_stack(profile, id)->frame,
				  profile_thread(profile, tally->thread)->pid);
	if (tally->cut)
		write_remark(writer, "truncated");
	fputc('\n', writer->out);
}

static void write_header(FILE *out, const struct facts *facts)
{
	static const struct {
		const char *key;
		enum text_fact fact;
	} lines[] = { { "hostname", FACT_HOST },
		      { "os release", FACT_KERNEL },
		      { "recorder", FACT_RECORDER },
		      { "target", FACT_TARGET },
		      { "event", FACT_EVENT } };

	fputs("# ========\n", out);
	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		if (!*facts_text(facts, lines[i].fact))
			continue;
		fprintf(out, "# %s : ", lines[i].key);
		text_write(out, facts_text(facts, lines[i].fact));
		fputc('\n', out);
	}
	fputs("# ========\n#\n", out);
}

static double period_of(const struct facts *facts)
{
	const uint64_t *numbers = facts->numbers;

	if (facts_unit(facts) != UNIT_SAMPLES)
		return 1;
	if (numbers[FACT_FREQUENCY] && facts_is_clock(facts))
		return floor((double)SECOND / (double)numbers[FACT_FREQUENCY]);
	return (double)MAX(numbers[FACT_PERIOD], 1);
}

void perf_text_write(FILE *out, const struct tallies *tallies,
		     const struct perf_text_options *options)
{
	const struct facts *facts = &tallies->profile->facts;
	AUTO_FREE char *event = text_clean(facts_measure(facts));
	struct writer writer = { out, tallies->profile, options, period_of(facts), event };

	for (char *space = event; (space = strchr(space, ' '));)
		*space = '_';
	string_table_init(&writer.texts);
	if (options->with_header)
		write_header(out, facts);
	for (size_t i = 0; i < tallies->moments.count && !ferror(out); i++) {
		const struct moment *moment = &tallies->moments.items[i];

		if (moment->weight > 0)
			write_sample(&writer, moment, tallies_row(tallies, moment->tally));
	}
	string_table_deinit(&writer.texts);
	array_deinit(&writer.frames);
	array_deinit(&writer.threads);
}
