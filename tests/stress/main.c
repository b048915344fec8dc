// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stress SEED SESSIONS SECONDS: runs at least that many sessions, for at least that long. With 0
 * for both, it does everything once.
 *
 * The run is a series of episodes. In each, a few readers go through sessions under one
 * disturbance, until it is proved to have had its effect. From the second round on, others join in
 * at random. The seed fixes every process's choices, but not how they interleave.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "disturbances.h"
#include "guest.h"
#include "leaks.h"
#include "posers.h"
#include "readers.h"
#include "session.h"

#define READERS	      4
#define EPISODE	      (6 * SECOND)
#define EPISODE_LIMIT (180 * SECOND)

static bool possible[DISTURBANCE_COUNT];

static pid_t start(void (*run)(void))
{
	pid_t child = spawn();

	if (!child) {
		run();
		_exit(0);
	}
	return child;
}

/* Returns an event that the episode still waits for, or NO_EVENT. */
static enum event lacking(const struct disturbance *disturbance, const struct board *before)
{
	for (const enum event *proof = disturbance->proofs; *proof; proof++)
		if (board->events[*proof] == before->events[*proof])
			return *proof;
	return board->events[SESSION_BALANCED] < before->events[SESSION_BALANCED] + READERS ?
		       SESSION_BALANCED :
		       NO_EVENT;
}

static void run_episode(const struct disturbance *disturbance, uint64_t duration, bool mixed)
{
	pid_t children[READERS + DISTURBANCE_COUNT];
	const struct board before = *board;
	uint64_t began = now();
	enum event awaited;
	int started = 0;

	board->readers_rest = board->disturbances_rest = false;
	while (started < READERS)
		children[started++] = start(run_reader);
	for (int i = 0; i < DISTURBANCE_COUNT; i++)
		if (&disturbances[i] == disturbance || (mixed && one_in(8) && possible[i]))
			children[started++] = start(disturbances[i].run);

	while ((awaited = lacking(disturbance, &before)) || now() - began < duration) {
		EXPECT(now() - began < EPISODE_LIMIT, "%s: too few %s%s%s", disturbance->name,
		       event_names[awaited], awaited == EVERY_POSE_SEEN ? ": " : "",
		       awaited == EVERY_POSE_SEEN ? posers_unseen() : "");
		for (int i = 0; i < started; i++)
			EXPECT(is_running(children[i]), "%s: a process has ended",
			       disturbance->name);
		nap(100 * MILLISECOND);
	}
	board->readers_rest = true;
	for (int i = 0; i < started; i++) {
		board->disturbances_rest = i >= READERS;
		for (uint64_t asked = now(); is_running(children[i]); nap(10 * MILLISECOND))
			EXPECT(now() - asked < EPISODE_LIMIT, "%s: %s has stalled",
			       disturbance->name, i < READERS ? "a reader" : "a disturbance");
		reap(children[i]);
	}
	for (int i = 0; i < POSE_COUNT; i++)
		EXPECT(!board->posers[i] || is_running(board->posers[i]), "%s: the poser has ended",
		       poses[i].name);
	guest_check_health();
	if (!mixed)
		printf("%s: %" PRIu64 " sessions in %.1f s\n", disturbance->name,
		       board->events[SESSION_BALANCED] - before.events[SESSION_BALANCED],
		       (double)(now() - began) / SECOND);
}

static void prepare(void)
{
	board = shared_zeroes(sizeof(*board));
	guest_init();
	samples_init();
	sessions_init();
	posers_start();
	for (int i = 0; i < DISTURBANCE_COUNT; i++) {
		const char *reason = disturbances[i].prepare ? disturbances[i].prepare() : NULL;

		possible[i] = !reason;
		if (reason)
			printf("skipped %s: %s\n", disturbances[i].name, reason);
	}
	leaks_init();
}

static void run(uint64_t sessions, uint64_t duration)
{
	uint64_t began = now();

	for (int turn = 0; turn < DISTURBANCE_COUNT || now() - began < duration ||
			   board->events[SESSION_BALANCED] < sessions;
	     turn++) {
		int i = turn % DISTURBANCE_COUNT;

		if (turn && !i)
			printf("%" PRIu64 " sessions after %.0f s\n",
			       board->events[SESSION_BALANCED], (double)(now() - began) / SECOND);
		if (possible[i])
			run_episode(&disturbances[i], sessions || duration ? EPISODE : 0,
				    turn >= DISTURBANCE_COUNT);
	}
}

int main(int argc, char **argv)
{
	EXPECT(argc == 4, "usage: stress SEED SESSIONS SECONDS");
	setlinebuf(stdout);
	seed_chance(strtoull(argv[1], NULL, 10));
	prepare();
	run(strtoull(argv[2], NULL, 10), strtoull(argv[3], NULL, 10) * SECOND);
	for (enum event event = SESSION_BALANCED; event < EVENT_COUNT; event++)
		if (event != EVERY_FLAG_USED && event != EVERY_POSE_SEEN)
			printf("%12" PRIu64 " %s\n", board->events[event], event_names[event]);
	leaks_check();
	guest_check_health();
	return 0;
}
