// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Does a known amount of one thing that stat counts. With "wait" it says "ready", does it after a
 * line of input, says "done", and stays until the input ends.
 *
 *   chores pages|naps|threads|spin|write AMOUNT [wait]
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE_BYTES   4096
#define THREAD_PAGES 1000

static void touch_pages(long count)
{
	char *pages = mmap(NULL, count * PAGE_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, count * PAGE_BYTES, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		pages[i * PAGE_BYTES] = 1;
}

static void take_naps(long count)
{
	while (count--)
		usleep(500);
}

static void *touch_own_pages(void *unused)
{
	touch_pages(THREAD_PAGES);
	return NULL;
}

static void run_threads(long count)
{
	for (pthread_t thread; count--; pthread_join(thread, NULL))
		pthread_create(&thread, NULL, touch_own_pages, NULL);
}

static void spin(long milliseconds)
{
	for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static void write_pages(long count)
{
	static const char page[PAGE_BYTES] = "text";
	int file = open("chores.out", O_WRONLY | O_CREAT | O_TRUNC, 0600);

	while (count--)
		if (write(file, page, sizeof(page)) < 0)
			exit(1);
}

static void say_and_wait(const char *word)
{
	puts(word);
	fflush(stdout);
	getchar();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long);
	} chores[] = { { "pages", touch_pages },
		       { "naps", take_naps },
		       { "threads", run_threads },
		       { "spin", spin },
		       { "write", write_pages } };

	for (size_t i = 0; argc > 2 && i < sizeof(chores) / sizeof(chores[0]); i++) {
		if (strcmp(argv[1], chores[i].name) != 0)
			continue;
		if (argc > 3)
			say_and_wait("ready");
		chores[i].run(atol(argv[2]));
		if (argc > 3)
			say_and_wait("done");
		return 0;
	}
	return 2;
}
