// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A crowded host. It prints a line once all the threads are asleep, and ends with its input.
 *
 *   crowd PROCESSES THREADS_EACH
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_BYTES 65536

static void *wait_for_end(void *unused)
{
	char byte;

	while (read(STDIN_FILENO, &byte, 1) > 0)
		continue;
	_exit(0);
}

static void be_member(int threads, int ready)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_BYTES);
	for (int i = 1; i < threads; i++)
		if (pthread_create(&thread, &small, wait_for_end, NULL))
			_exit(1);
	if (write(ready, "", 1) == 1 && !close(ready))
		wait_for_end(NULL);
	_exit(1);
}

int main(int argc, char **argv)
{
	int ready[2], count = 0;
	char byte;

	if (argc != 3 || pipe(ready))
		return 2;
	for (int i = atoi(argv[1]); i > 0; i--)
		if (!fork())
			be_member(atoi(argv[2]), ready[1]);
	close(ready[1]);
	while (read(ready[0], &byte, 1) == 1)
		count++;
	if (count != atoi(argv[1])) {
		fprintf(stderr, "crowd: only %d processes could start\n", count);
		return 1;
	}
	puts("ready");
	fflush(stdout);
	while (wait(NULL) > 0)
		continue;
	return 0;
}
