// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/perf_session.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "host/system.h"
#include "process/proc.h"
#include "source/perf_errors.h"

/* Linux 6.0 and later count each event's lost records. */
#define FORMAT_LOST (1U << 4)

#define MAX_STACK_BYTES	   65528
#define MIN_STACK_BYTES	   (2 * KIB)
#define MIN_RING_BYTES	   (16 * KIB)
#define USUAL_RING_BYTES   (512 * KIB)
#define LARGEST_RING_BYTES (16 * MIB)
#define ALL_RINGS_BYTES	   (256 * MIB)
#define MEMORY_PARTS	   32
/* How long a ring should last a reader that is held up: if memory allows, and at the least. */
#define WANTED_BUFFER_TIME (120 * MILLISECOND)
#define LEAST_BUFFER_TIME  (30 * MILLISECOND)
#define MAX_ATTACH_ROUNDS  8

static struct perf_event_attr describe(const struct perf_session *session, bool samples,
				       bool changes)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = samples ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY,
		.sample_period = samples ? request_period(session->request) : 0,
		.read_format =
			PERF_FORMAT_TOTAL_TIME_ENABLED | (session->can_read_lost ? FORMAT_LOST : 0),
		.exclude_kernel = session->excludes_kernel,
		.exclude_callchain_kernel = session->excludes_kernel,
		.mmap = changes,
		.mmap2 = changes,
		.comm = changes,
		.comm_exec = changes,
		.task = changes,
		.watermark = 1,
		.wakeup_watermark = session->ring_bytes / 8,
	};

	perf_records_request(&attr, &session->layout, samples ? session->stack_bytes : 0);
	return attr;
}

static int open_event(struct perf_event_attr *attr, int tid, int cpu)
{
	int event = (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, 0);

	if (event >= 0)
		fcntl(event, F_SETFD, FD_CLOEXEC);
	return event;
}

/* Finds out, on ourselves, what this kernel has and allows. */
static struct error *probe(struct perf_session *session)
{
	session->can_read_lost = true;
	for (;;) {
		struct perf_event_attr attr = describe(session, false, false);
		AUTO_CLOSE int event = open_event(&attr, 0, -1);

		if (event >= 0)
			return NULL;
		if (errno == EINVAL && session->can_read_lost)
			session->can_read_lost = false;
		else if ((errno == EACCES || errno == EPERM) && !session->excludes_kernel)
			session->excludes_kernel = true;
		else
			return perf_explain_open(session->whole_cpus ? -1 : 0);
	}
}

/* The event starts disabled. */
static struct error *add_event(struct perf_cpu *cpu, struct perf_event_attr attr, int tid)
{
	int event;

	attr.disabled = 1;
	event = open_event(&attr, tid, (int)cpu->ring->cpu);
	if (event < 0)
		return errno == ESRCH ? NULL : perf_explain_open(tid);
	array_push(&cpu->events, event);
	if (ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, cpu->owner))
		return error_errno("cannot share a perf_event ring");
	return NULL;
}

static bool samples_cpu(const struct perf_session *session, unsigned int cpu)
{
	return session->takes_samples && cpus_contain(&session->request->cpus, cpu);
}

static struct error *cannot_map(void)
{
	return error_advise(
		error_errno("cannot lock memory for perf_event's rings"),
		"end your other profilers, or raise ulimit -l or kernel.perf_event_mlock_kb");
}

/* *short_of_memory is set if a smaller ring might do. */
static struct error *open_cpu(struct perf_session *session, unsigned int number,
			      bool *short_of_memory)
{
	struct perf_event_attr attr = describe(session, false, session->whole_cpus);
	int tid = session->whole_cpus ? -1 : 0;
	struct perf_cpu cpu = { .owner = open_event(&attr, tid, (int)number) };

	if (cpu.owner < 0)
		return errno == ENODEV ? NULL : perf_explain_open(tid);
	cpu.ring = perf_ring_create(cpu.owner, number, session->ring_bytes, &session->layout);
	if (!cpu.ring) {
		struct error *error = cannot_map();

		*short_of_memory = error->number == EPERM || error->number == ENOMEM;
		close(cpu.owner);
		return error;
	}
	epoll_ctl(session->epoll, EPOLL_CTL_ADD, cpu.owner,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	array_push(&session->cpus, cpu);
	if (!session->whole_cpus || !samples_cpu(session, number))
		return NULL;
	return add_event(&session->cpus.items[session->cpus.count - 1],
			 describe(session, true, false), -1);
}

static void close_cpu(struct perf_cpu *cpu)
{
	array_for_each(event, &cpu->events)
		close(*event);
	array_deinit(&cpu->events);
	perf_ring_destroy(cpu->ring);
	close(cpu->owner);
}

void perf_session_deinit(struct perf_session *session)
{
	array_for_each(cpu, &session->cpus)
		close_cpu(cpu);
	array_deinit(&session->cpus);
}

static size_t wanted_ring_bytes(const struct perf_session *session, unsigned int cpus)
{
	const struct request *request = session->request;
	uint64_t sample_bytes = request->frame_pointers ? 2 * KIB : MAX_STACK_BYTES;
	uint64_t wanted = sample_bytes * MAX(WANTED_BUFFER_TIME / request_period(request), 16);
	uint64_t affordable = MIN(ALL_RINGS_BYTES, system_memory_bytes() / MEMORY_PARTS) / cpus;
	size_t bytes = USUAL_RING_BYTES;

	while (session->takes_samples && bytes < MIN(wanted, LARGEST_RING_BYTES) &&
	       2 * bytes <= affordable)
		bytes *= 2;
	return bytes;
}

/* The kernel reserves the whole dump for every sample, however little of it is used. */
static uint32_t fitting_stack_bytes(const struct perf_session *session)
{
	uint64_t samples = MAX(LEAST_BUFFER_TIME / request_period(session->request), 8);
	uint64_t bytes = 64 * KIB;

	if (session->request->frame_pointers)
		return CHAIN_STACK_BYTES;
	while (bytes > MIN_STACK_BYTES && bytes * samples > session->ring_bytes)
		bytes /= 2;
	return MIN(bytes, MAX_STACK_BYTES);
}

/* The limit on locked memory is shared with the user's other programs, so it is found by trying. */
static struct error *open_rings(struct perf_session *session)
{
	struct cpus online;

	cpus_online(&online);
	for (session->ring_bytes = wanted_ring_bytes(session, cpus_count(&online));;
	     session->ring_bytes /= 2) {
		struct error *error = NULL;
		bool short_of_memory = false;

		session->stack_bytes = fitting_stack_bytes(session);
		cpus_for_each(cpu, &online)
			if (!error)
				error = open_cpu(session, cpu, &short_of_memory);
		if (!short_of_memory || session->ring_bytes == MIN_RING_BYTES)
			return error;
		error_destroy(error);
		perf_session_deinit(session);
	}
}

static struct error *attach_thread(struct perf_session *session, uint32_t tid, bool inherited)
{
	array_for_each(cpu, &session->cpus) {
		struct perf_event_attr attr =
			describe(session, samples_cpu(session, cpu->ring->cpu), true);
		struct error *error;

		attr.inherit = inherited;
		attr.enable_on_exec = session->request->starts_at_exec;
		error = add_event(cpu, attr, (int)tid);
		if (error)
			return error;
	}
	return NULL;
}

/* Goes round again for the threads that started meanwhile, until there are none. */
static struct error *attach_process(struct perf_session *session, uint32_t pid,
				    struct table *attached)
{
	struct error *error = NULL;
	bool found = true;

	for (int round = 0; found && round < MAX_ATTACH_ROUNDS; round++) {
		id_array tids = { 0 };

		found = false;
		proc_list_threads(pid, &tids);
		array_for_each(tid, &tids) {
			if (error || table_find(attached, tid))
				continue;
			table_intern(attached, tid);
			error = attach_thread(session, *tid, true);
			found = true;
		}
		array_deinit(&tids);
		array_for_each(cpu, &session->cpus)
			cpu->ring->may_repeat |= found && round;
	}
	return error;
}

static struct error *attach_targets(struct perf_session *session)
{
	struct error *error = NULL;
	struct table attached;

	table_init(&attached, sizeof(uint32_t), sizeof(uint32_t));
	array_for_each(pid, &session->request->processes)
		if (!error)
			error = attach_process(session, *pid, &attached);
	array_for_each(tid, &session->request->threads) {
		if (!error && !table_find(&attached, tid))
			error = attach_thread(session, *tid, false);
		table_intern(&attached, tid);
	}
	table_deinit(&attached);
	return error;
}

static void note_limits(const struct perf_session *session, struct notes *notes)
{
	if (session->excludes_kernel)
		notes_add(notes,
			  "time in the kernel is left out: kernel.perf_event_paranoid is %ld, and "
			  "seeing it takes root",
			  system_setting("perf_event_paranoid", 2));
	if (!session->request->frame_pointers && session->stack_bytes < MAX_STACK_BYTES)
		notes_add(notes,
			  "stacks deeper than %s are truncated, to fit rings of %s; a lower -F or "
			  "a higher ulimit -l allows more",
			  text_bytes(session->stack_bytes).text,
			  text_bytes(session->ring_bytes).text);
}

struct error *perf_session_init(struct perf_session *session, const struct request *request,
				bool takes_samples, int epoll, struct notes *notes)
{
	long max_rate = system_setting("perf_event_max_sample_rate", MAX_FREQUENCY);
	struct error *error;

	*session = (struct perf_session){
		.request = request,
		.takes_samples = takes_samples,
		.whole_cpus = !takes_samples || request_takes_all(request),
		.layout = { request->frame_pointers, system_saves_partial_registers(),
			    system_setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH) },
		.epoll = epoll,
	};
	if (takes_samples && request->frequency > max_rate)
		return error_advise(
			error_create(
				"cannot sample at %u Hz: kernel.perf_event_max_sample_rate is %ld",
				request->frequency, max_rate),
			"use -F %ld or less, or raise it with sysctl", max_rate);
	error = probe(session);
	if (!error)
		error = open_rings(session);
	if (!error && !session->whole_cpus)
		error = attach_targets(session);
	if (error)
		perf_session_deinit(session);
	else if (takes_samples)
		note_limits(session, notes);
	return error;
}

static void command_events(const struct perf_cpu *cpu, unsigned long command)
{
	array_for_each(event, &cpu->events)
		ioctl(*event, command, 0);
}

void perf_session_start(struct perf_session *session)
{
	if (session->whole_cpus || !session->request->starts_at_exec)
		array_for_each(cpu, &session->cpus)
			command_events(cpu, PERF_EVENT_IOC_ENABLE);
}

struct reading {
	uint64_t value;
	uint64_t time_enabled;
	uint64_t lost;
};

static struct reading read_event(int event)
{
	struct reading reading = { 0 };

	return read(event, &reading, sizeof(reading)) > 0 ? reading : (struct reading){ 0 };
}

void perf_session_stop(struct perf_session *session)
{
	array_for_each(cpu, &session->cpus)
		command_events(cpu, PERF_EVENT_IOC_DISABLE);
	array_for_each(cpu, &session->cpus) {
		array_for_each(event, &cpu->events) {
			struct reading reading = read_event(*event);

			session->lost_at_stop += reading.lost;
			if (!session->whole_cpus && !cpu->ring->may_repeat)
				session->cpu_time += reading.value;
		}
		session->overflowed_at_stop |=
			perf_ring_room(cpu->ring) < session->stack_bytes + 2 * KIB;
	}
}

void perf_session_list_feeds(struct perf_session *session, feed_array *feeds)
{
	array_for_each(cpu, &session->cpus)
		array_push(feeds, &cpu->ring->feed);
}

struct source_counts perf_session_counts(const struct perf_session *session, struct notes *notes)
{
	uint64_t reported = 0;

	array_for_each(cpu, &session->cpus) {
		reported += cpu->ring->lost;
		if (cpu->ring->was_throttled)
			notes_add(notes, "the kernel held perf_event back at times "
					 "(kernel.perf_event_max_sample_rate), so some samples "
					 "were never taken");
	}
	if (session->overflowed_at_stop && !session->can_read_lost)
		notes_add(notes, "a ring was full at the end, and this kernel doesn't say how many "
				 "samples that lost");
	return (struct source_counts){ .lost = session->lost_earlier +
					       MAX(reported, session->lost_at_stop),
				       .target_cpu_time = session->cpu_time };
}

/* A dead event's clock stands still. Reading it interrupts the CPU, so ask only a silent one. */
static bool is_dead(struct perf_cpu *cpu)
{
	uint64_t tail = cpu->checked_tail, time;

	cpu->checked_tail = cpu->ring->tail;
	if (cpu->checked_tail != tail || perf_ring_room(cpu->ring) < cpu->ring->size)
		return false;
	time = read_event(cpu->owner).time_enabled;
	if (time == cpu->checked_time)
		return true;
	cpu->checked_time = time;
	return false;
}

bool perf_session_follow_hotplug(struct perf_session *session)
{
	struct cpus missing, quiet;
	size_t kept = 0;
	bool changed;

	if (!session->whole_cpus)
		return false;
	cpus_online(&missing);
	cpus_nohz_full(&quiet);
	array_for_each(cpu, &session->cpus) {
		if (!cpus_contain(&quiet, cpu->ring->cpu) && is_dead(cpu)) {
			session->lost_earlier += cpu->ring->lost;
			close_cpu(cpu);
		} else {
			cpus_set(&missing, cpu->ring->cpu, false);
			session->cpus.items[kept++] = *cpu;
		}
	}
	changed = kept < session->cpus.count;
	session->cpus.count = kept;

	cpus_for_each(number, &missing) {
		bool short_of_memory;

		error_destroy(open_cpu(session, number, &short_of_memory));
	}
	for (size_t i = kept; i < session->cpus.count; i++)
		command_events(&session->cpus.items[i], PERF_EVENT_IOC_ENABLE);
	return changed || kept < session->cpus.count;
}
