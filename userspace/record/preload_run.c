// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/preload_run.h"

#include <errno.h>
#include <poll.h>
#include <sys/time.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "host/event_probe.h"
#include "host/system.h"
#include "process/signals.h"
#include "record/preload_command.h"
#include "record/preload_link.h"
#include "record/sockets.h"
#include "source/module_session.h"
#include "source/perf_errors.h"

#define STEP_TIME      (20 * MILLISECOND)
#define FLUSH_INTERVAL (200 * MILLISECOND)
#define EXIT_TIME      (2 * SECOND)

struct preload_run {
	struct run_options *options;
	struct run_observer observer;
	struct preload_link link;
	struct child child;
	struct output_file output;
	struct recorder recorder; /* it has no source */
	int signals;
	bool interrupted;
};

bool preload_can_serve(const struct run_options *options)
{
	const struct request *request = &options->request;

	return options->command && !options->all && request_takes_all(request) &&
	       request->measure == MEASURE_TIMER &&
	       !(request->event && request->event->names_levels);
}

struct error *preload_find_need(const struct request *request)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.disabled = true,
					.exclude_kernel = true,
					.exclude_hv = true };
	AUTO_CLOSE int event = event_open(&attr, 0, -1, -1, 0);
	struct request trial = *request;
	struct error *no_perf, *no_module, *need;
	struct module_session module;

	if (event >= 0 || (errno != EPERM && errno != EACCES && errno != ENOSYS))
		return NULL;
	no_perf = perf_explain_open(0);
	free(cpus_choose(&trial.cpus));
	no_module = module_session_init(&module, &trial);
	if (!no_module) {
		module_session_deinit(&module);
		error_destroy(no_perf);
		return NULL;
	}
	need = error_create("%s; %s", no_module->message, no_perf->message);
	error_destroy(no_module);
	error_destroy(no_perf);
	return need;
}

/* With that of the children that it waited for; 0 until it has ended. */
static uint64_t cpu_time_of(const struct child *child)
{
	struct timeval used;

	timeradd(&child->usage.ru_utime, &child->usage.ru_stime, &used);
	return used.tv_sec * SECOND + used.tv_usec * MICROSECOND;
}

static void flush(struct preload_run *run)
{
	struct recorder *recorder = &run->recorder;
	uint64_t *numbers = recorder->profile.facts.numbers;
	struct proc_status self;

	jit_frames_catch_up(&recorder->pipeline.user.jit, numbers[FACT_FINISHED]);
	numbers[FACT_DURATION] = clock_now() - recorder->pipeline.start_time;
	numbers[FACT_LOST] = run->link.lost;
	numbers[FACT_TARGET_CPU_TIME] = cpu_time_of(&run->child);
	numbers[FACT_RECORDER_CPU_TIME] = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	if (proc_read_status(getpid(), &self))
		numbers[FACT_RECORDER_MEMORY] = self.peak_memory;
	if (!recorder->write_failure && !recording_writer_flush(&recorder->writer))
		recorder->write_failure = errno;
	recorder->next_flush = clock_now() + FLUSH_INTERVAL;
}

static void add_sample(void *context, const struct sample *sample)
{
	struct recorder *recorder = context;

	summary_add(&recorder->summary, sample);
	recording_writer_add(&recorder->writer, sample);
}

static void describe(struct facts *facts, const struct run_options *options,
		     const struct error *need)
{
	AUTO_FREE char *distribution = system_distribution();
	AUTO_FREE char *sockets = sockets_describe();
	struct utsname system;

	facts->traits = TRAITS_OF_RECORDINGS;
	facts_set_text(facts, FACT_SOCKETS, sockets);
	facts_set_text(facts, FACT_BACKEND, "library");
	facts_set_text(facts, FACT_EVENT, "cpu-clock");
	facts_set_text(facts, FACT_UNIT, unit_names[UNIT_SAMPLES]);
	facts_set_text(facts, FACT_CALL_GRAPH, "dwarf");
	facts_set_text(facts, FACT_TARGET, options->description);
	facts_set_text(facts, FACT_DISTRIBUTION, distribution);
	facts_set_text(facts, FACT_RECORDER, "ksampler " KSAMPLER_VERSION);
	if (!uname(&system)) {
		facts_set_text(facts, FACT_HOST, system.nodename);
		facts_set_text(facts, FACT_KERNEL, system.release);
	}
	facts->numbers[FACT_FREQUENCY] = options->request.frequency;
	facts->numbers[FACT_START_TIME] = clock_read(CLOCK_REALTIME);

	if (need)
		notes_add(&facts->notes, "using the in-process library: %s", need->message);
	notes_add(&facts->notes,
		  "the library sees no kernel frames (that time goes to the caller), and no static "
		  "or setuid programs; it samples on the kernel's tick, so a sample may count as "
		  "several");
	if (options->note)
		notes_add(&facts->notes, "%s", options->note);
	preload_check_program(options->command[0], &facts->notes);
}

static struct error *prepare(struct preload_run *run, const struct error *need)
{
	struct run_options *options = run->options;
	struct error *error = preload_link_init(&run->link);
	AUTO_FREE char *setting =
		preload_link_setting(&run->link, request_period(&options->request));

	if (!error)
		error = preload_set_environment(setting);
	if (error && need)
		error = error_context(error, "%s", need->message);
	if (!error)
		error = output_file_open(&run->output, options->path, OUTPUT_RECORDING);
	if (!error && isatty(fileno(run->output.stream)))
		error = error_advise(error_usage("a recording is not for a terminal"),
				     "name a file with -o, or use a pipe");
	if (!error)
		error = child_prepare(&run->child, options->command, run->output.stream == stdout);
	system_raise_descriptor_limit();
	return error ? error : signals_take(&run->signals);
}

static struct error *check_writing(const struct preload_run *run)
{
	errno = run->recorder.write_failure;
	return errno ? error_advise(error_errno("cannot write %s", run->options->path),
				    "free some space, or name a file on another disk with -o") :
		       NULL;
}

static void pause_for_a_step(struct preload_run *run)
{
	poll(&(struct pollfd){ .fd = run->signals, .events = POLLIN }, 1, STEP_TIME / MILLISECOND);
	run->interrupted |= signals_read(run->signals, &run->child);
}

static void step(struct preload_run *run)
{
	struct recorder *recorder = &run->recorder;
	uint64_t now = clock_now();

	preload_link_drain(&run->link, &recorder->pipeline);
	if (pipeline_is_full(&recorder->pipeline, 1)) {
		flush(run);
		summary_forget(&recorder->summary);
		pipeline_forget(&recorder->pipeline);
	} else if (now >= recorder->next_flush || recording_writer_is_full(&recorder->writer)) {
		flush(run);
		tasks_sweep(&recorder->pipeline.tasks, now);
		run->observer.update(run->observer.context, recorder);
	}
}

static void note_unseen_time(struct preload_run *run)
{
	double used = clock_seconds(cpu_time_of(&run->child));
	double unseen = used - run->recorder.summary.weight / run->options->request.frequency;

	if (unseen > 0.1 + used / 10 && !run->link.lost)
		notes_add(&run->recorder.profile.facts.notes,
			  "the library missed %.1f s of the %.1f s of CPU time: it was in programs "
			  "that it cannot enter, that block or handle SIGURG as Go's do, or that "
			  "were very short",
			  unseen, used);
}

static void sample_until_the_end(struct preload_run *run)
{
	struct recorder *recorder = &run->recorder;
	uint64_t duration = run->options->duration ? run->options->duration : UINT64_MAX;
	bool is_over;

	do {
		pause_for_a_step(run);
		is_over = child_has_ended(&run->child) || run->interrupted ||
			  clock_now() - recorder->pipeline.start_time >= duration;
		step(run);
	} while (!is_over && !recorder->write_failure);
	recorder->profile.facts.numbers[FACT_FINISHED] = true;
	note_unseen_time(run);
	flush(run);
	blame_settle(&recorder->summary.blame);
	preload_link_deinit(&run->link);
}

static void say(const struct preload_run *run, char *message)
{
	run->observer.say(run->observer.context, message);
	free(message);
}

/* When the time is up the command is asked to end. It is never made to. */
static int await_child(struct preload_run *run)
{
	struct child *child = &run->child;
	bool time_is_up = !run->interrupted && !run->recorder.write_failure && !child->has_ended;
	uint64_t waited = 0;

	if (time_is_up) {
		say(run, string_format("the time is up: sending SIGTERM to %s", child->name));
		kill(child->pid, SIGTERM);
	}
	for (; !child_has_ended(child) && waited < EXIT_TIME; pause_for_a_step(run))
		waited += time_is_up || run->interrupted ? STEP_TIME : 0;
	if (!child->has_ended)
		say(run,
		    string_format("%s is still running, as process %d", child->name, child->pid));
	return time_is_up || !child->has_ended ? 0 : child->status;
}

static struct error *record(struct preload_run *run, const struct error *need, int *status)
{
	struct recorder *recorder = &run->recorder;
	struct error *error;

	profile_init(&recorder->profile);
	summary_init(&recorder->summary, &recorder->profile);
	pipeline_init(&recorder->pipeline, &recorder->profile,
		      (struct sample_sink){ add_sample, recorder });
	recording_writer_init(&recorder->writer, &recorder->profile, fileno(run->output.stream));
	describe(&recorder->profile.facts, run->options, need);
	recorder->pipeline.start_time = clock_now();
	flush(run);
	run->observer.update(run->observer.context, recorder);

	error = check_writing(run);
	if (!error)
		error = child_release(&run->child);
	if (!error)
		error = output_file_publish(&run->output);
	if (!error) {
		sample_until_the_end(run);
		error = check_writing(run);
		if (!error)
			run->observer.finished(run->observer.context, recorder);
		*status = await_child(run);
	}
	recorder_deinit(recorder);
	return error;
}

struct error *preload_run(struct run_options *options, const struct error *need,
			  struct run_observer observer, int *status)
{
	struct preload_run run = { .options = options, .observer = observer, .signals = -1 };
	struct error *error = prepare(&run, need);

	if (!error)
		error = record(&run, need, status);
	close_pointed(&run.signals);
	output_file_close(&run.output);
	child_deinit(&run.child);
	preload_link_deinit(&run.link);
	return error;
}
