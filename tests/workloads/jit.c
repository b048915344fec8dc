// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Generates code and names it as a JIT would. Its arguments are steps, taken in order:
 *   run SLOT        spins in the code at this slot for a while
 *   map SLOT NAME   appends a line to the perf map
 *   text TEXT       appends this text to the perf map
 *   empty           empties the perf map, and keeps it open for those two to write to
 *   dump mono|tsc   starts a jitdump, which is written only on "flush" and at exit
 *   load SLOT NAME  and  move FROM TO  add records to it
 *   half            writes what is buffered but for its last bytes, as a full buffer would
 *   quit            exits without writing what is buffered
 *   as NAME         renames the thread, which tells the samples of each step apart
 *   wait            prints a line and waits for one
 *   fork            leaves the remaining steps to a child
 *   exec            leaves them to a new program
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BASE	   0x200000000UL
#define SLOT_BYTES 64UL
/* In a guest, the recorder takes longer to look at a new process. */
#define RUN_TIME (getenv("KSAMPLER_GUEST_MODULE") ? 400000000 : 200000000)

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const char loop[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
static char *code;
static FILE *map, *dump;
static int uses_tsc;

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000UL + time.tv_nsec;
}

static char *slot(const char *number)
{
	return code + SLOT_BYTES * strtoul(number, NULL, 10);
}

__attribute__((noinline)) static void run(char *start)
{
	uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + RUN_TIME;

	memcpy(start, loop, sizeof(loop));
	while (now(CLOCK_THREAD_CPUTIME_ID) < end)
		((void (*)(long))start)(2000000);
}

static FILE *open_map(const char *mode)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	file = fopen(path, mode);
	if (!file)
		exit(1);
	return file;
}

static void append_to_map(const char *start, const char *text)
{
	FILE *file = map ? map : open_map("a");

	if (start)
		fprintf(file, "%lx %lx %s\n", (uintptr_t)start, SLOT_BYTES, text);
	else
		fputs(text, file);
	fflush(file);
	if (!map)
		fclose(file);
}

static void start_dump(const char *clock)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62, 0, getpid() };
	char path[64];

	header[8] = uses_tsc = !strcmp(clock, "tsc");
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	if (!dump ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(1);
	fwrite(header, sizeof(header), 1, dump);
}

/* A move if there is no name. */
static void add_record(const char *start, const char *target, const char *name)
{
	size_t size = name ? 56 + strlen(name) + 1 + SLOT_BYTES : 64;
	uint64_t words[8] = { (name ? 0 : 1) | size << 32,
			      uses_tsc ? __builtin_ia32_rdtsc() : now(CLOCK_MONOTONIC),
			      getpid(),
			      (uintptr_t)target,
			      (uintptr_t)start,
			      name ? SLOT_BYTES : (uintptr_t)target,
			      SLOT_BYTES };

	fwrite(words, name ? 56 : 64, 1, dump);
	if (name) {
		fwrite(name, strlen(name) + 1, 1, dump);
		fwrite(start, SLOT_BYTES, 1, dump);
	}
}

/* Returns how many words it took. */
static int take_step(char **words)
{
	if (!strcmp(*words, "run"))
		return run(slot(words[1])), 2;
	if (!strcmp(*words, "empty"))
		return map = open_map("we"), 1;
	if (!strcmp(*words, "map"))
		return append_to_map(slot(words[1]), words[2]), 3;
	if (!strcmp(*words, "text"))
		return append_to_map(NULL, words[1]), 2;
	if (!strcmp(*words, "dump"))
		return start_dump(words[1]), 2;
	if (!strcmp(*words, "load"))
		return add_record(slot(words[1]), slot(words[1]), words[2]), 3;
	if (!strcmp(*words, "move"))
		return add_record(slot(words[1]), slot(words[2]), NULL), 3;
	if (!strcmp(*words, "flush"))
		return fflush(dump), 1;
	if (!strcmp(*words, "half"))
		return fflush(dump), ftruncate(fileno(dump), ftell(dump) - 8) ? 0 : 1;
	if (!strcmp(*words, "quit"))
		_exit(0);
	if (!strcmp(*words, "as"))
		return prctl(PR_SET_NAME, words[1]), 2;
	if (!strcmp(*words, "wait"))
		return puts("waiting"), fflush(stdout), getchar(), 1;
	if (!strcmp(*words, "exec"))
		execv("/proc/self/exe", words);
	if (strcmp(*words, "fork") != 0)
		exit(2);
	if (fork())
		_exit(wait(NULL) < 0);
	return 1;
}

int main(int argc, char **argv)
{
	code = mmap((void *)BASE, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	if (code == MAP_FAILED)
		return 1;
	for (char **words = argv + 1; *words;)
		words += take_step(words);
	return 0;
}
