/*
 * A fixed amount of work, 31 user frames deep, for measuring what a profiler adds to it.
 *
 *   fixed steady|varied MILLIONS
 *
 * It does a quarter as much first, so that the profiler is warm. Then it prints when the work began
 * and how long it took, in nanoseconds. With "varied", the innermost calls keep changing.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEEP __attribute__((noinline, noclone))
/* The C library's three, main, the innermost four and these make 31. */
#define OUTER_FRAMES 23
#define TURN	     20000

static volatile unsigned int sink;
static long varies;

static long long now_ns(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static KEEP void spin(void)
{
	volatile unsigned int count = 0;

	while (count < TURN)
		count++;
}

static KEEP void right(unsigned int path, int depth);

static KEEP void left(unsigned int path, int depth)
{
	depth ? (path & 1 ? left : right)(path >> 1, depth - 1) : spin();
	sink = 1;
}

static KEEP void right(unsigned int path, int depth)
{
	depth ? (path & 1 ? left : right)(path >> 1, depth - 1) : spin();
	sink = 2;
}

static KEEP void descend(int frames, long turns)
{
	volatile char locals[64];

	locals[0] = 0;
	if (frames > 1)
		descend(frames - 1, turns);
	else
		for (long turn = 0; turn < turns; turn++)
			(turn & varies & 1 ? left : right)((turn & varies) >> 1, 2);
	sink = locals[0];
}

int main(int argc, char **argv)
{
	long turns = argc == 3 ? atol(argv[2]) * 1000000 / TURN : 0;
	long long start;

	if (turns <= 0) {
		fprintf(stderr, "usage: fixed steady|varied MILLIONS\n");
		return 2;
	}
	varies = strcmp(argv[1], "varied") ? 0 : 7;
	descend(OUTER_FRAMES, turns / 4);
	start = now_ns();
	descend(OUTER_FRAMES, turns);
	printf("start %lld nanoseconds %lld\n", start, now_ns() - start);
	return 0;
}
