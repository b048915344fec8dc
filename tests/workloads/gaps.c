/*
 * Reads the clock without a pause, and prints the share of its time that it was interrupted for.
 *
 *   gaps SECONDS
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A shorter gap is the clock's own; in a longer one, something else had the CPU. */
#define SHORTEST_NS 500
#define LONGEST_NS  500000

static long long now_ns(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

int main(int argc, char **argv)
{
	long long wanted = argc == 2 ? atoll(argv[1]) * 1000000000 : 0, counted = 0, lost = 0;

	if (wanted <= 0) {
		fprintf(stderr, "usage: gaps SECONDS\n");
		return 2;
	}
	for (long long last = now_ns(), gap; counted < wanted; last += gap) {
		gap = now_ns() - last;
		if (gap > LONGEST_NS)
			continue;
		counted += gap;
		if (gap > SHORTEST_NS)
			lost += gap;
	}
	printf("%f\n", (double)lost / (double)counted);
	return 0;
}
