/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A perf_event ring on every CPU, and the events that a plan asks for in them. */
#ifndef KSAMPLER_SOURCE_PERF_SESSION_H
#define KSAMPLER_SOURCE_PERF_SESSION_H

#include "base/error.h"
#include "base/notes.h"
#include "source/perf_plan.h"
#include "source/perf_ring.h"

/* One CPU's ring, and the events that write to it. */
struct perf_cpu {
	struct perf_ring *ring;
	int owner; /* a dummy event, which unlike a thread's lasts as long as we do */
	ARRAY(int) events;
	uint64_t checked_tail; /* at the last check on whether it still runs */
	uint64_t checked_time;
	uint64_t paid_until; /* when its samples so far would have been taken, at the plan's rate */
	bool is_paused;
};

struct perf_session {
	const struct request *request;
	struct perf_plan plan;
	bool excludes_kernel;
	bool can_read_lost;
	size_t ring_bytes;
	uint32_t stack_bytes;
	int epoll;
	ARRAY(struct perf_cpu) cpus;
	uint64_t lost_earlier; /* in rings that have been closed */
	uint64_t lost_at_stop;
	uint64_t total; /* of the events' counts, once it has stopped */
	bool overflowed_at_stop;
};

/*
 * A ring that is filling up wakes the epoll descriptor. Changes to tasks are reported from now
 * on. After an error there is nothing to
 * deinit. The session must not move, and the request must outlive it.
 */
MUST_USE struct error *perf_session_init(struct perf_session *session,
					 const struct request *request, struct perf_plan plan,
					 int epoll);
void perf_session_deinit(struct perf_session *session);

/* Says what the user's permissions and limits leave out. */
void perf_session_note_limits(const struct perf_session *session, struct notes *notes);

/* The kernel keeps to a rate for each thread. This shuts a ring while all together exceed it. */
void perf_session_pace(struct perf_session *session, uint64_t now);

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
