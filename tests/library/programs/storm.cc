/*
 * Keeps threads in all the places where a signal handler can deadlock, and prints how often each
 * came round. It aborts if one of them makes no progress for a minute.
 *
 *   storm SECONDS PLUGIN PLUGIN
 *
 * With STORM_SIGNAL, it also sends that signal to itself ten times a second.
 */
#include <atomic>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdexcept>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#include "work.h"

static char **plugins;
static std::atomic<bool> is_over;

/* rand has a lock, which a forked child could find held. */
static int chance()
{
	static thread_local unsigned int seed = 1;

	return rand_r(&seed);
}

static KEEP void allocate()
{
	std::vector<std::string> texts;

	for (int i = 0; i < 200; i++)
		texts.emplace_back(1 + chance() % (i % 50 ? 3000 : 300000), 'x');
}

static KEEP void load()
{
	void *library = dlopen(plugins[chance() % 2], RTLD_NOW);

	if (!library)
		fprintf(stderr, "%s\n", dlerror());
	CHECK(library);
	((void (*)())dlsym(library, "enter"))();
	dlclose(library);
}

static KEEP void iterate()
{
	void *frames[16];

	dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return 0 * (int)sink++; }, nullptr);
	CHECK(backtrace(frames, 16) > 2);
}

static KEEP void throw_from(int depth)
{
	std::string guard(40, 'x');

	if (!depth)
		throw std::runtime_error(guard);
	throw_from(depth - 1);
}

static KEEP void throw_and_catch()
{
	try {
		throw_from(chance() % 20);
	} catch (const std::runtime_error &) {
	}
}

/* The child works long enough to be sampled now and then. */
static KEEP void spawn()
{
	int status, kind = chance() % 8;
	pid_t child = fork();

	if (!child) {
		if (!kind)
			execle("/bin/true", "true", nullptr, environ);
		allocate();
		burn(kind == 1 ? 0.005 : 0);
		_exit(0);
	}
	CHECK(child > 0 && waitpid(child, &status, 0) == child && !status);
}

static void *live_briefly(void *kind)
{
	static thread_local std::string kept(100, 'x');

	sink += kept.size();
	if (kind == (void *)1)
		pthread_exit(nullptr);
	while (kind == (void *)2)
		usleep(0);
	return nullptr;
}

static KEEP void churn()
{
	long kind = chance() % 3;
	pthread_t thread;

	CHECK(!pthread_create(&thread, nullptr, live_briefly, (void *)kind));
	if (kind == 2) {
		usleep(chance() % 500);
		pthread_cancel(thread);
	}
	CHECK(!pthread_join(thread, nullptr));
}

static struct job {
	const char *name;
	void (*run)();
	std::atomic<long> rounds;
} jobs[] = {
	{ "allocate", allocate },     { "load", load },	  { "iterate", iterate },
	{ "throw", throw_and_catch }, { "spawn", spawn }, { "churn", churn },
};

static void repeat(job *job)
{
	for (; !is_over; job->rounds++)
		job->run();
}

int main(int argc, char **argv)
{
	double end = seconds_on(CLOCK_MONOTONIC) + atof(argv[1]);
	const char *toggle = getenv("STORM_SIGNAL");
	std::vector<std::thread> threads;
	std::vector<long> seen(std::size(jobs), -1);

	plugins = argv + 2;
	for (job &job : jobs)
		threads.emplace_back(repeat, &job);
	for (long tenths = 1; seconds_on(CLOCK_MONOTONIC) < end; tenths++) {
		CHECK(!usleep(100000) || toggle);
		if (toggle)
			kill(getpid(), atoi(toggle));
		for (size_t i = 0; tenths % 600 == 0 && i < seen.size(); i++) {
			if (seen[i] == jobs[i].rounds) {
				fprintf(stderr, "%s hangs\n", jobs[i].name);
				abort();
			}
			seen[i] = jobs[i].rounds;
		}
	}
	is_over = true;
	for (std::thread &thread : threads)
		thread.join();
	for (job &job : jobs)
		printf("%s %ld\n", job.name, job.rounds.load());
	printf("cpu_seconds %f\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
}
