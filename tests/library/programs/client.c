/*
 * A program written for gperftools, which profiles itself into own.prof.
 *
 *   client SCENARIO
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <gperftools/profiler.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

WORKER(before)
WORKER(during)
WORKER(after)

static void phase(void)
{
	struct ProfilerState state;
	time_t start = time(NULL);

	before(0.05);
	CHECK(ProfilerStart("own.prof"));
	ProfilerRegisterThread();
	ProfilerDisable();
	ProfilerEnable();
	printf("during %f\n", during(0.3));
	ProfilerGetCurrentState(&state);
	CHECK(state.enabled && ProfilingIsEnabledForAllThreads());
	CHECK(!strcmp(state.profile_name, "own.prof") && state.samples_gathered > 10);
	CHECK(state.start_time >= start && state.start_time <= time(NULL));
	CHECK(!ProfilerStart("second.prof"));
	ProfilerStop();
	ProfilerStop();
	ProfilerFlush();
	ProfilerGetCurrentState(&state);
	CHECK(!state.enabled && !ProfilingIsEnabledForAllThreads() && !*state.profile_name);
	after(0.05);
}

static void plain(void)
{
	printf("during %f\n", during(0.3));
}

static void unwritable(void)
{
	CHECK(!ProfilerStart("missing/own.prof") && !ProfilerStart("") && !ProfilerStart(NULL));
	CHECK(!ProfilerStart("/dev/full") || (ProfilerStop(), 1));
	CHECK(!ProfilingIsEnabledForAllThreads());
	CHECK(ProfilerStart("own.prof"));
}

static void flush(void)
{
	struct ProfilerState state;

	CHECK(ProfilerStart("own.prof"));
	during(0.3);
	ProfilerGetCurrentState(&state);
	ProfilerFlush();
	printf("samples %d\n", state.samples_gathered);
	raise(SIGKILL);
}

static int count_entries(const char *path)
{
	DIR *folder = opendir(path);
	int count = -2;

	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static void check_that_nothing_runs(void)
{
	FILE *timers = fopen("/proc/self/timers", "r");
	struct itimerval interval;
	struct sigaction action;

	CHECK(count_entries("/proc/self/task") == 1);
	CHECK(!timers || (fgetc(timers) == EOF && !fclose(timers)));
	CHECK(!getitimer(ITIMER_PROF, &interval) && !timerisset(&interval.it_value));
	for (int number = 1; number < NSIG; number++)
		CHECK(sigaction(number, NULL, &action) || action.sa_handler == SIG_DFL ||
		      action.sa_handler == SIG_IGN);
}

/* The signal is left pending, which must not kill the program once the handler has gone. */
static void off(void)
{
	int descriptors = count_entries("/proc/self/fd"), lowest = dup(0);
	sigset_t all, mask;

	close(lowest);
	sigfillset(&all);
	check_that_nothing_runs();
	for (int round = 0; round < 20; round++) {
		CHECK(ProfilerStart("own.prof"));
		sigprocmask(SIG_BLOCK, &all, &mask);
		during(0.01);
		ProfilerStop();
		sigprocmask(SIG_SETMASK, &mask, NULL);
		check_that_nothing_runs();
	}
	/* libunwind keeps a pipe. */
	CHECK(count_entries("/proc/self/fd") <= descriptors + 2 && dup(0) == lowest);
}

WORKER(part0)
WORKER(part1)
WORKER(part2)
WORKER(part3)
WORKER(part4)
WORKER(part5)
WORKER(part6)
WORKER(part7)

static pthread_barrier_t barrier;

static void *do_part(void *argument)
{
	double (*const parts[])(
		double) = { part0, part1, part2, part3, part4, part5, part6, part7 };
	long number = (long)argument;

	pthread_barrier_wait(&barrier);
	printf("part%ld %f\n", number, parts[number](0.05 * (number + 1)));
	return NULL;
}

/* Half of them are older than the profile, and the others begin with all signals blocked. */
static void eight(void)
{
	pthread_t threads[8];
	sigset_t all;

	sigfillset(&all);
	pthread_barrier_init(&barrier, NULL, 8);
	for (long i = 0; i < 8; i++) {
		if (i == 4)
			CHECK(ProfilerStart("own.prof") && !sigprocmask(SIG_BLOCK, &all, NULL));
		CHECK(!pthread_create(&threads[i], NULL, do_part, (void *)(i * 3 % 8)));
	}
	for (int i = 0; i < 8; i++)
		pthread_join(threads[i], NULL);
}

static __thread int is_wanted;

static int filter(void *argument)
{
	errno = EDOM;
	return argument == &barrier && is_wanted;
}

static void *be_unwanted(void *argument)
{
	part0(0.3);
	return NULL;
}

static void filtered(void)
{
	struct ProfilerOptions options = { filter, &barrier };
	pthread_t thread;

	is_wanted = 1;
	CHECK(ProfilerStartWithOptions("own.prof", &options));
	pthread_create(&thread, NULL, be_unwanted, NULL);
	errno = EXDEV;
	during(0.3);
	CHECK(errno == EXDEV);
	pthread_join(thread, NULL);
}

static void *frames[64];
static volatile int frame_count;

static void on_timer(int number, siginfo_t *info, void *context)
{
	frame_count = ProfilerGetStackTrace(frames, 64, 3, context);
}

static KEEP void *await_trace(void)
{
	while (!frame_count)
		;
	return __builtin_return_address(0);
}

static KEEP void trace_from_here(void)
{
	CHECK(ProfilerGetStackTrace(frames, 2, 0, NULL) == 2);
	CHECK(frames[1] == __builtin_return_address(0));
	CHECK(ProfilerGetStackTrace(frames, 64, 1, NULL) > 3);
	CHECK(frames[0] == __builtin_return_address(0));
}

/* With a handler of its own on SIGPROF, which the profiler must then leave alone. */
static void trace(void)
{
	struct sigaction action = { .sa_sigaction = on_timer, .sa_flags = SA_SIGINFO };
	void *caller;

	sigaction(SIGPROF, &action, NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
	caller = await_trace();
	CHECK(frame_count > 3 && frames[1] == caller);
	trace_from_here();

	frame_count = 0;
	CHECK(ProfilerStart("own.prof"));
	plain();
	CHECK(!frame_count);
}

static void forking(void)
{
	int status;

	CHECK(ProfilerStart("own.prof"));
	before(0.1);
	if (!fork()) {
		check_that_nothing_runs();
		CHECK(!ProfilingIsEnabledForAllThreads() && ProfilerStart("child.prof"));
		during(0.1);
		exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	after(0.1);
}

static void stop_and_leave(int number)
{
	ProfilerStop();
	_exit(0);
}

static void stop_in_handler(void)
{
	signal(SIGALRM, stop_and_leave);
	CHECK(ProfilerStart("own.prof"));
	during(0.1);
	ualarm(20000, 0);
	for (;;)
		free(memset(malloc(5000 + sink++ % 50000), 1, 100));
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "phase", phase },	{ "plain", plain },
		{ "flush", flush },	{ "unwritable", unwritable },
		{ "off", off },		{ "eight", eight },
		{ "trace", trace },	{ "filtered", filtered },
		{ "forking", forking }, { "stop-in-handler", stop_in_handler },
		{ NULL, NULL },
	};
	int status = play(scenarios, argv[1]);

	sink++;
	return status;
}
