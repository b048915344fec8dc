// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/source.h"

#include <sys/epoll.h>

#include "host/system.h"
#include "source/module_session.h"
#include "source/perf_session.h"

#define UPKEEP_INTERVAL SECOND

struct source {
	struct notes *notes;
	bool has_module;
	bool has_perf;
	bool running;
	struct module_session module;
	struct perf_session perf;
	int epoll;
	feed_array feeds;
	uint64_t next_upkeep;
};

static void list_feeds(struct source *source)
{
	source->feeds.count = 0;
	if (source->has_module)
		module_session_list_feeds(&source->module, &source->feeds);
	if (source->has_perf)
		perf_session_list_feeds(&source->perf, &source->feeds);
}

static struct error *open_module(struct source *source, const struct request *request)
{
	struct error *error = module_session_init(&source->module, request);

	source->has_module = !error;
	if (!error)
		source_wake_on(source, source->module.descriptor);
	else if (request->backend == BACKEND_MODULE)
		return error_context(error, "cannot use --backend module");
	else
		notes_add(source->notes, "using perf_event, because %s", error->message);
	error_destroy(error);
	return NULL;
}

static struct error *open_perf(struct source *source, const struct request *request)
{
	struct error *error = perf_session_init(&source->perf, request, !source->has_module,
						source->epoll, source->notes);

	source->has_perf = !error;
	if (!error || !source->has_module)
		return error;
	notes_add(source->notes,
		  "mappings come from /proc alone, so short-lived processes may go unnamed (%s)",
		  error->message);
	error_destroy(error);
	return NULL;
}

struct error *source_create(const struct request *request, struct notes *notes,
			    struct source **created)
{
	struct source *source = memory_zeroed(1, sizeof(*source));
	uint64_t resolution = system_timer_resolution();
	struct error *error = NULL;

	system_raise_descriptor_limit();
	source->notes = notes;
	source->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (source->epoll < 0)
		error = error_errno("cannot create an epoll descriptor");
	if (!error && request->backend != BACKEND_PERF)
		error = open_module(source, request);
	if (!error)
		error = open_perf(source, request);
	if (error) {
		source_destroy(source);
		return error;
	}
	if (resolution > MICROSECOND)
		notes_add(notes,
			  "this kernel has no high-resolution timers: samples fall on its tick, "
			  "%.0f times a second at most, and may be biased",
			  1 / clock_seconds(resolution));
	list_feeds(source);
	*created = source;
	return NULL;
}

void source_destroy(struct source *source)
{
	if (source->has_module)
		module_session_deinit(&source->module);
	if (source->has_perf)
		perf_session_deinit(&source->perf);
	close_pointed(&source->epoll);
	array_deinit(&source->feeds);
	free(source);
}

const char *source_backend(const struct source *source)
{
	return source->has_module ? "module" : "perf";
}

bool source_samples_kernel(const struct source *source)
{
	return source->has_module || !source->perf.excludes_kernel;
}

bool source_follows_tasks(const struct source *source)
{
	return source->has_perf;
}

bool source_follows_tasks_early(const struct source *source)
{
	return source->has_perf && source->perf.whole_cpus;
}

void source_start(struct source *source)
{
	source->running = true;
	source->next_upkeep = clock_now() + UPKEEP_INTERVAL;
	if (source->has_module)
		module_session_start(&source->module);
	else
		perf_session_start(&source->perf);
}

void source_stop(struct source *source)
{
	source->running = false;
	if (source->has_module)
		module_session_stop(&source->module);
	else
		perf_session_stop(&source->perf);
}

void source_wake_on(struct source *source, int descriptor)
{
	epoll_ctl(source->epoll, EPOLL_CTL_ADD, descriptor,
		  &(struct epoll_event){ .events = EPOLLIN });
}

void source_wait(struct source *source, uint64_t timeout)
{
	struct epoll_event ready[256];

	epoll_wait(source->epoll, ready, COUNT_OF(ready),
		   (int)((timeout + MILLISECOND - 1) / MILLISECOND));
}

uint64_t source_drain(struct source *source, struct event_handler handler)
{
	uint64_t now = clock_now();

	feeds_merge(&source->feeds, now, handler);
	if (source->running && now >= source->next_upkeep) {
		source->next_upkeep = now + UPKEEP_INTERVAL;
		if (!source->has_perf || perf_session_follow_hotplug(&source->perf)) {
			list_feeds(source);
			handler.handle(handler.context,
				       &(struct event){ .kind = EVENT_GAP, .time = now });
		}
	}
	return now;
}

struct source_counts source_counts(const struct source *source)
{
	return source->has_module ? module_session_counts(&source->module) :
				    perf_session_counts(&source->perf, source->notes);
}
