// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Waits in known ways, and prints the microseconds that it measured as "NAME VALUE" lines.
 *
 *   waits sleeps|mutex|fsync|vfork|busy|pingpong SECONDS
 *   waits deadlock
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t barrier;
static long end;

static long read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static long now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

/* It stands still while the thread is on a CPU. */
static long time_off(void)
{
	return now() - read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static OWN_FRAME void spin(long until)
{
	while (now() < until)
		for (volatile int i = 0; i < 1000; i++)
			;
}

static OWN_FRAME long long_sleep(long time)
{
	long before = time_off();

	usleep(time);
	return time_off() - before;
}

static OWN_FRAME long short_sleeps(long time)
{
	long before = time_off();

	while (time_off() - before < time)
		usleep(200);
	return time_off() - before;
}

static void sleeps(void)
{
	long in_long = 0, in_short = 0;

	while (now() < end) {
		in_long += long_sleep(750000);
		in_short += short_sleeps(250000);
	}
	printf("long_sleep %ld\nshort_sleeps %ld\n", in_long, in_short);
}

static OWN_FRAME long take_lock(pthread_mutex_t *lock)
{
	long before = time_off();

	pthread_mutex_lock(lock);
	return time_off() - before;
}

static OWN_FRAME void *contend(void *name)
{
	long start = now(), waited = 0;

	pthread_setname_np(pthread_self(), name);
	while (now() < end) {
		waited += take_lock(&locks[0]);
		spin(now() + 10000);
		pthread_mutex_unlock(&locks[0]);
		usleep(1000);
	}
	printf("%s %ld\n%s-lock %ld\n", (char *)name, now() - start, (char *)name, waited);
	return NULL;
}

static OWN_FRAME void *keep_busy(void *name)
{
	long start = now(), before = time_off();

	pthread_setname_np(pthread_self(), name);
	spin(end);
	printf("%s %ld\n%s-off %ld\n", (char *)name, now() - start, (char *)name,
	       time_off() - before);
	return NULL;
}

/* The array makes the frame one that only its frame pointer can unwind. */
static OWN_FRAME void take_both(int first, size_t room)
{
	volatile char array[room];

	array[0] = (char)first;
	take_lock(&locks[first]);
	if (pthread_barrier_wait(&barrier))
		puts("ready");
	take_lock(&locks[!array[0]]);
}

static OWN_FRAME void *deadlock(void *name)
{
	pthread_setname_np(pthread_self(), name);
	take_both(!strcmp(name, "one"), 100);
	return NULL;
}

static OWN_FRAME void run_threads(void *(*function)(void *), int count)
{
	static char *const names[] = { "one", "two", "three" };
	pthread_t threads[3];

	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, function, names[i]);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static OWN_FRAME void save_file(void)
{
	static const char block[65536] = "text";
	int file = open("waits.out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	long before = time_off();

	unlink("waits.out");
	while (now() < end)
		if (pwrite(file, block, sizeof(block), 0) < 0 || fsync(file))
			exit(1);
	printf("save_file %ld\n", time_off() - before);
}

/* The parent of a vfork is in state D, whatever the file system. */
static OWN_FRAME void await_child(void)
{
	long before = time_off();

	while (now() < end) {
		if (!vfork()) {
			usleep(100000);
			_exit(0);
		}
		wait(NULL);
	}
	printf("await_child %ld\n", time_off() - before);
}

static OWN_FRAME void bounce(void)
{
	int there[2], back[2];
	long turns = 0;
	char ball = 0;

	if (pipe(there) || pipe(back))
		exit(1);
	if (!fork()) {
		close(there[1]);
		while (read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1)
			;
		_exit(0);
	}
	while ((turns % 64 || now() < end) && write(there[1], &ball, 1) == 1 &&
	       read(back[0], &ball, 1) == 1)
		turns++;
	close(there[1]);
	wait(NULL);
	printf("turns %ld\n", turns);
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	setlinebuf(stdout);
	pthread_barrier_init(&barrier, NULL, 2);
	end = now() + (long)(argc > 2 ? atof(argv[2]) * 1e6 : 0);
	if (!strcmp(mode, "busy") || !strcmp(mode, "pingpong"))
		stay_on_this_cpu();

	if (!strcmp(mode, "sleeps"))
		sleeps();
	else if (!strcmp(mode, "mutex"))
		run_threads(contend, 2);
	else if (!strcmp(mode, "busy"))
		run_threads(keep_busy, 3);
	else if (!strcmp(mode, "deadlock"))
		run_threads(deadlock, 2);
	else if (!strcmp(mode, "fsync"))
		save_file();
	else if (!strcmp(mode, "vfork"))
		await_child();
	else if (!strcmp(mode, "pingpong"))
		bounce();
	else
		return 2;
	return 0;
}
