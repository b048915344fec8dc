// SPDX-License-Identifier: MIT
#include "library/sampler.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "library/blocked.h"
#include "library/own_thread.h"
#include "library/sites.h"
#include "library/system_call_x86.h"
#include "library/threads.h"
#include "library/walk_x86.h"
#include "library/workspace.h"

#define SHORTEST_INTERVAL     (10 * MILLISECOND)
#define LONGEST_SCAN_INTERVAL (160 * MILLISECOND)
#define SCAN_TIME_PER_THREAD  (100 * MICROSECOND)
#define KEYS_WITHOUT_MALLOC   32 /* in glibc */
#define NO_KEY		      ((pthread_key_t)-1)

static struct sampling sampling;
static pthread_key_t exit_key = NO_KEY;
static struct sigaction action_before;
static bool has_signal;
static bool signals_restart_fork; /* the kernel gives one up if a signal has come by its end */
static bool is_on;
static int visitors; /* threads that found it on, and are still at work in here */

static struct {
	int64_t start_time, start_cpu_time, own_cpu_time;
	int64_t next_scan, scan_interval, next_flush, looked_until;
	uint64_t periods_seen;
	bool is_in_upkeep;
	bool is_unwanted;
} run;

static __thread __attribute__((tls_model("initial-exec"))) int signal_blocked_for_fork;

struct interruption {
	const siginfo_t *info;
	ucontext_t *context;
};

static bool visit(void)
{
	increase(&visitors, 1);
	if (load(&is_on))
		return true;
	increase(&visitors, -1);
	return false;
}

static void end_visit(void)
{
	increase(&visitors, -1);
}

/* What _exit, exec or a kill loses is an eighth of a short run, and a second of a long one. */
static void keep_up(int64_t now)
{
	if (now >= run.next_scan) {
		struct scan_result found = threads_scan();

		run.scan_interval = found.strangers ?
					    SHORTEST_INTERVAL :
					    MIN(2 * run.scan_interval, LONGEST_SCAN_INTERVAL);
		run.next_scan =
			now + MAX(run.scan_interval, (int64_t)found.threads * SCAN_TIME_PER_THREAD);
	}
	if (now >= run.next_flush) {
		store(&run.is_unwanted, !sampling.output->flush());
		run.next_flush = now + MIN((now - run.start_time) / 8 + SHORTEST_INTERVAL, SECOND);
	}
}

/* With many threads it looks less often, and each look weighs more. */
static int64_t look_at_blocked(int64_t now)
{
	int64_t periods = (now - run.looked_until) / sampling.period;
	int64_t began = time_read(CLOCK_THREAD_CPUTIME_ID), cost;

	if (periods)
		blocked_look(sampling.output, periods, sampling.filter);
	run.looked_until += periods * sampling.period;
	cost = time_read(CLOCK_THREAD_CPUTIME_ID) - began;
	return MAX(run.looked_until + sampling.period, now + 10 * cost);
}

static int64_t upkeep_step(void)
{
	int64_t now = time_now(), next = sampling.is_wall_time ? look_at_blocked(now) : INT64_MAX;

	keep_up(now);
	run.own_cpu_time = time_read(CLOCK_THREAD_CPUTIME_ID);
	next = MIN(next, MIN(run.next_scan, run.next_flush));
	return next - time_now();
}

/* Gives these periods of CPU time to the thread's last stack. */
static void count(struct thread *thread, uint64_t periods)
{
	increase(&run.periods_seen, periods);
	if (sampling.is_wall_time)
		periods = exchange(&thread->running_periods, 0);
	if (periods && thread->passed_filter)
		sampling.output->add(thread->stack, thread->depth, periods);
}

static void on_signal(int number, siginfo_t *info, void *context);

static bool handler_is_ours(void)
{
	struct sigaction current;

	return has_signal && !sigaction(sampling.signal, NULL, &current) &&
	       current.sa_sigaction == on_signal;
}

/*
 * No signal will come for the time since its last sample, which is the nearest that there is;
 * unless signals have not been reaching it. own_mask is the calling thread's, as the program has
 * it.
 */
static void count_last_moments(struct thread *thread, const sigset_t *own_mask)
{
	if (thread->depth && handler_is_ours() &&
	    !(thread->tid == own_tid() ? sigismember(own_mask, sampling.signal) :
					 thread_has_signal_blocked(thread)))
		count(thread, thread_take_last_periods(thread));
}

static void sample(struct thread *thread, const ucontext_t *context)
{
	struct registers registers = registers_from_context(context);
	bool passes = !sampling.filter || sampling.filter(sampling.filter_argument);
	uint64_t periods;

	store(&thread->passed_filter, passes);
	if (!thread->stack && exit_key < KEYS_WITHOUT_MALLOC)
		pthread_setspecific(exit_key, thread);
	thread->depth =
		passes && thread_reserve_stack(thread) ?
			walk_stack(&registers, WALK_FOR_PROFILE, 0, thread->stack, MAX_DEPTH) :
			0;
	/* The next sample will stand for this one's time too. */
	if (passes && !thread->depth)
		return;
	periods = thread_take_periods(thread);
	/* A fork that takes longer than a period, and that no fork handler saw coming. */
	thread->fork_periods =
		system_call_is_fork(context) ? thread->fork_periods + periods + 1 : 0;
	if (thread->fork_periods)
		thread_postpone(thread, 2 * (int64_t)thread->fork_periods * sampling.period);
	count(thread, periods);
}

static void handle(void *context)
{
	const struct interruption *interruption = context;
	struct thread *thread;

	if (!visit())
		return;
	thread = threads_signalled(interruption->info);
	if (thread && load(&run.is_unwanted))
		thread_postpone(thread, INT64_MAX / 2);
	else if (thread)
		sample(thread, interruption->context);
	if (thread)
		system_call_resume_wait(interruption->context, sampling.signal);
	if (!sampling.has_thread && !exchange(&run.is_in_upkeep, true)) {
		keep_up(time_now());
		store(&run.is_in_upkeep, false);
	}
	end_visit();
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	if (info->si_code == SI_TIMER)
		workspace_run(handle, &(struct interruption){ info, context });
}

static bool take_signal(void)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };

	/* sigfillset would leave out the signal that cancels a thread. */
	memset(&action.sa_mask, 0xff, sizeof(action.sa_mask));
	has_signal = !sigaction(sampling.signal, &action, &action_before);
	return has_signal;
}

/* Ignoring a signal drops it where it is pending, which it would else kill the program from. */
static void give_signal_back(void)
{
	if (handler_is_ours()) {
		sigaction(sampling.signal, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
		sigaction(sampling.signal, &action_before, NULL);
	}
	has_signal = false;
}

static bool begin(void)
{
	int64_t now = time_now();

	memset(&run, 0, sizeof(run));
	run.start_time = run.looked_until = now;
	run.start_cpu_time = time_read(CLOCK_PROCESS_CPUTIME_ID);
	run.scan_interval = SHORTEST_INTERVAL;
	run.next_scan = now + SHORTEST_INTERVAL;
	if (!threads_start(sampling.period, sampling.signal) ||
	    (sampling.has_thread && !own_thread_start(UPKEEP_THREAD, upkeep_step)))
		return false;
	store(&is_on, true);
	return true;
}

static void end(bool has_timers)
{
	int number = errno;

	threads_stop(has_timers);
	give_signal_back();
	errno = number;
}

static void on_thread_exit(void *value)
{
	sampler_leave_thread();
}

bool sampler_start(const struct sampling *wanted)
{
	sampling = *wanted;
	signals_restart_fork = kernel_is_before(4, 19);
	if (exit_key == NO_KEY && pthread_key_create(&exit_key, on_thread_exit))
		exit_key = NO_KEY;
	if (take_signal() && begin())
		return true;
	end(true);
	return false;
}

struct coverage sampler_stop(const sigset_t *own_mask)
{
	struct coverage coverage;

	store(&is_on, false);
	own_thread_stop(UPKEEP_THREAD);
	for (int left; (left = load(&visitors));)
		word_wait(&visitors, left, 100 * MICROSECOND);
	for (struct thread *thread = NULL; (thread = threads_next(thread));)
		count_last_moments(thread, own_mask);
	end(true);
	coverage.used = time_read(CLOCK_PROCESS_CPUTIME_ID) - run.start_cpu_time - run.own_cpu_time;
	coverage.unseen = coverage.used - (int64_t)run.periods_seen * sampling.period;
	return coverage;
}

bool sampler_is_on(void)
{
	return load(&is_on);
}

void sampler_enter_thread(const void *routine)
{
	WITH_SIGNALS_BLOCKED;

	if (!visit())
		return;
	if (!load(&run.is_unwanted))
		threads_enter(routine);
	if (exit_key != NO_KEY)
		pthread_setspecific(exit_key, &run);
	if (routine)
		sigdelset(&saved_mask, sampling.signal);
	end_visit();
}

void sampler_leave_thread(void)
{
	WITH_SIGNALS_BLOCKED;
	struct thread *thread;

	if (!visit())
		return;
	thread = threads_self();
	if (thread) {
		count_last_moments(thread, &saved_mask);
		threads_leave(thread);
	}
	end_visit();
}

/* Returns whether the signal was blocked before. */
static bool mask_signal(int how, int number)
{
	sigset_t set, before;

	sigemptyset(&set);
	sigaddset(&set, number);
	pthread_sigmask(how, &set, &before);
	return sigismember(&before, number);
}

void sampler_before_fork(void)
{
	int number = sampler_is_on() && signals_restart_fork ? sampling.signal : 0;

	signal_blocked_for_fork = number && !mask_signal(SIG_BLOCK, number) ? number : 0;
	sites_before_fork();
}

static void unblock_after_fork(void)
{
	if (signal_blocked_for_fork)
		mask_signal(SIG_UNBLOCK, signal_blocked_for_fork);
}

void sampler_in_parent(void)
{
	sites_after_fork(false);
	unblock_after_fork();
}

/* A child gets no thread that it can do without: setns and unshare refuse a threaded process. */
void sampler_in_child(void)
{
	bool was_on = exchange(&is_on, false);

	sites_after_fork(true);
	workspace_after_fork();
	own_threads_after_fork();
	visitors = 0;
	if (has_signal) {
		WITH_SIGNALS_BLOCKED;

		threads_stop(false);
		sampling.has_thread = sampling.is_wall_time;
		if (!sampling.output->after_fork() || !was_on || !begin())
			end(true);
	}
	unblock_after_fork();
}
