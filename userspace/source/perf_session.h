/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The perf_event source. It always yields forks, execs, names and mappings, for every CPU; and
 * samples too, unless the module takes those.
 */
#ifndef KSAMPLER_SOURCE_PERF_SESSION_H
#define KSAMPLER_SOURCE_PERF_SESSION_H

#include "base/error.h"
#include "base/notes.h"
#include "source/perf_ring.h"
#include "source/request.h"

/* One CPU's ring, and the events that write to it. */
struct perf_cpu {
	struct perf_ring *ring;
	int owner; /* a dummy event, which unlike a thread's lasts as long as we do */
	ARRAY(int) events;
	uint64_t checked_tail; /* at the last check on whether it still runs */
	uint64_t checked_time;
};

struct perf_session {
	const struct request *request;
	bool takes_samples;
	bool whole_cpus; /* else the events are the targets' own, and inherited */
	bool excludes_kernel;
	bool can_read_lost;
	struct perf_layout layout;
	size_t ring_bytes;
	uint32_t stack_bytes;
	int epoll;
	ARRAY(struct perf_cpu) cpus;
	uint64_t lost_earlier; /* in rings that have been closed */
	uint64_t lost_at_stop;
	uint64_t cpu_time;
	bool overflowed_at_stop;
};

/*
 * A ring that is filling up wakes the epoll descriptor. Changes to tasks are reported from now
 * on. What the user's permissions leave out goes into notes. After an error there is nothing to
 * deinit. The session must not move, and the request must outlive it.
 */
MUST_USE struct error *perf_session_init(struct perf_session *session,
					 const struct request *request, bool takes_samples,
					 int epoll, struct notes *notes);
void perf_session_deinit(struct perf_session *session);

void perf_session_start(struct perf_session *session);
void perf_session_stop(struct perf_session *session);
void perf_session_list_feeds(struct perf_session *session, feed_array *feeds);
struct source_counts perf_session_counts(const struct perf_session *session, struct notes *notes);

/*
 * A CPU's events die when it goes offline. Call this now and then, with the rings drained, to
 * open them anew. Returns whether it did: then events were missed, and the feeds have changed.
 */
bool perf_session_follow_hotplug(struct perf_session *session);

#endif
