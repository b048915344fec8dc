/* What the programs here share: work of a known length, and a table of scenarios. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEEP __attribute__((noinline, noclone, no_icf, unused))

#define CHECK(condition)                                                            \
	do {                                                                        \
		if (!(condition)) {                                                 \
			fprintf(stderr, "line %d: not %s\n", __LINE__, #condition); \
			exit(3);                                                    \
		}                                                                   \
	} while (0)

static volatile unsigned long sink;

static KEEP double seconds_on(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec + time.tv_nsec * 1e-9;
}

/* Returns the CPU time that it really took. */
static KEEP double burn(double seconds)
{
	double start = seconds_on(CLOCK_THREAD_CPUTIME_ID), now;

	do {
		for (int i = 0; i < 30000; i++)
			sink = sink * 3 + 1;
		now = seconds_on(CLOCK_THREAD_CPUTIME_ID);
	} while (now < start + seconds);
	return now - start;
}

/* A function that stays on the stack while it works. */
#define WORKER(name)                            \
	static KEEP double name(double seconds) \
	{                                       \
		double spent = burn(seconds);   \
                                                \
		sink += sizeof(#name);          \
		return spent;                   \
	}

struct scenario {
	const char *name;
	void (*run)(void);
};

static KEEP int play(const struct scenario *scenario, const char *name)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (; name && scenario->name; scenario++) {
		if (!strcmp(scenario->name, name)) {
			scenario->run();
			return 0;
		}
	}
	fprintf(stderr, "there is no such scenario\n");
	return 2;
}
