// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stacks of many shapes. Most end in spin, and take SECONDS of CPU time.
 *
 *   shapes SHAPE SECONDS
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define OTHER_STACK_BYTES 65536

#define KEEP __attribute__((noinline, noclone))

static volatile unsigned long sink;
static double seconds;

static double cpu_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

#define FOR_THE_TIME_GIVEN for (double end = cpu_now() + seconds; cpu_now() < end;)

static KEEP void spin(void)
{
	FOR_THE_TIME_GIVEN
	{
		for (int i = 0; i < 200000; i++)
			sink++;
	}
}

static KEEP void handler(int number)
{
	spin();
	sink++;
}

static KEEP void in_signal(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	sink++;
}

static void ignore(int number)
{
}

static KEEP void many_signals(void)
{
	signal(SIGUSR1, ignore);
	FOR_THE_TIME_GIVEN
	{
		for (int i = 0; i < 100; i++)
			raise(SIGUSR1);
	}
}

/* Each child runs the destructors of the program and its libraries. The pauses spare the ring. */
static KEEP void many_exits(void)
{
	for (int i = 0; i < 20; i++) {
		if (!fork())
			exit(0);
		wait(NULL);
		usleep(50000);
	}
}

static KEEP void on_signal_stack(void)
{
	stack_t stack = { .ss_sp = malloc(OTHER_STACK_BYTES), .ss_size = OTHER_STACK_BYTES };

	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	sink++;
}

static KEEP void coroutine(void)
{
	spin();
	sink++;
}

static KEEP void in_coroutine(void)
{
	ucontext_t home, away;

	getcontext(&away);
	away.uc_stack =
		(stack_t){ .ss_sp = malloc(OTHER_STACK_BYTES), .ss_size = OTHER_STACK_BYTES };
	away.uc_link = &home;
	makecontext(&away, coroutine, 0);
	swapcontext(&home, &away);
}

static KEEP void in_vdso(void)
{
	struct timespec time;

	FOR_THE_TIME_GIVEN
	{
		for (int i = 0; i < 20000; i++)
			clock_gettime(CLOCK_MONOTONIC, &time);
	}
}

static KEEP void in_kernel(void)
{
	static char buffer[1 << 20];
	int zero = open("/dev/zero", O_RDONLY);

	FOR_THE_TIME_GIVEN
	{
		sink += read(zero, buffer, sizeof(buffer));
	}
}

/* A megabyte of stack that is never touched lies between it and its caller. */
static KEEP void over_hole(void)
{
	volatile char room[1 << 20];

	room[0] = 1;
	spin();
	sink += room[0];
}

/* An aligned array and one of variable size: the CFA is then an expression. */
static KEEP void realigned(void)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char variable[sink % 8 + 1];

	aligned[0] = variable[0] = 1;
	spin();
	sink += aligned[0] + variable[0];
}

static KEEP void *thread_over_hole(void *unused)
{
	over_hole();
	return NULL;
}

static KEEP void hole_in_thread(void)
{
	pthread_t thread;

	/* A huge page would fill the hole. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	pthread_create(&thread, NULL, thread_over_hole, NULL);
	pthread_join(thread, NULL);
}

static KEEP void *worker(void *name)
{
	prctl(PR_SET_NAME, name);
	printf("%s %ld\n", (char *)name, syscall(SYS_gettid));
	fflush(stdout);
	spin();
	return NULL;
}

static KEEP void two_threads(void)
{
	pthread_t threads[2];

	pthread_create(&threads[0], NULL, worker, "first");
	pthread_create(&threads[1], NULL, worker, "second");
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
}

/* Waits for a line. Then starts two threads, and a grandchild whose parent exits at once. */
static KEEP void family(void)
{
	int done[2];
	char byte;

	if (read(STDIN_FILENO, &byte, 1) < 0 || pipe(done))
		return;
	if (!fork()) {
		if (!fork())
			worker("orphan");
		_exit(0);
	}
	close(done[1]);
	two_threads();
	sink += read(done[0], &byte, 1);
}

static KEEP void hostile_name(void)
{
	prctl(PR_SET_NAME, "a;\033[2J<b>\xff\n]]>");
	spin();
	sink++;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "spin", spin },
		{ "signal", in_signal },
		{ "signals", many_signals },
		{ "exits", many_exits },
		{ "vdso", in_vdso },
		{ "kernel", in_kernel },
		{ "hole", over_hole },
		{ "thread-hole", hole_in_thread },
		{ "realigned", realigned },
		{ "threads", two_threads },
		{ "family", family },
		{ "name", hostile_name },
		{ "signal-stack", on_signal_stack },
		{ "coroutine", in_coroutine },
	};

	for (size_t i = 0; argc == 3 && i < sizeof(shapes) / sizeof(shapes[0]); i++) {
		if (!strcmp(argv[1], shapes[i].name)) {
			seconds = strtod(argv[2], NULL);
			shapes[i].run();
			return 0;
		}
	}
	fprintf(stderr, "usage: shapes SHAPE SECONDS\n");
	return 2;
}
