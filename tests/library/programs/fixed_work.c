/*
 * The same instructions in every run, at the bottom of a stack. It prints the nanoseconds taken.
 *
 *   fixed_work TURNS DEPTH
 */
#include "work.h"

static KEEP void descend(long turns, int depth)
{
	if (depth > 1)
		descend(turns, depth - 1);
	else
		while (turns--)
			sink++;
	sink++;
}

int main(int argc, char **argv)
{
	double start = seconds_on(CLOCK_MONOTONIC);

	descend(atol(argv[1]), atoi(argv[2]));
	printf("%.0f\n", 1e9 * (seconds_on(CLOCK_MONOTONIC) - start));
	return 0;
}
