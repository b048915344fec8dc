// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For each line NAME or NAME FUNCTION that it reads: unloads its BPF program, loads one of that
 * name, and prints a line. An empty line makes the program run for a while, in a thread of that
 * name. The program is attached to nothing. FUNCTION is its name in BTF.
 */
#define _GNU_SOURCE
#include <linux/version.h>
#if LINUX_VERSION_CODE >= KERNEL_VERSION(4, 18, 0)
#include <linux/bpf.h>
#include <linux/btf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define INSTRUCTIONS 1000

static int call(int command, union bpf_attr *request)
{
	int result = syscall(SYS_bpf, command, request, sizeof(*request));

	if (result < 0) {
		perror("bpf");
		exit(1);
	}
	return result;
}

/* The types are int, int (void), and the function. */
static int load_types(const char *function)
{
	struct {
		struct btf_header header;
		uint32_t types[10];
		char strings[72];
	} btf = { { BTF_MAGIC, 1, 0, sizeof(btf.header), 0, 40, 40, sizeof(btf.strings) },
		  { 1, BTF_KIND_INT << 24, 4, 32, 0, BTF_KIND_FUNC_PROTO << 24, 1, 5,
		    BTF_KIND_FUNC << 24, 2 },
		  "\0int" };
	union bpf_attr request;

	strcpy(btf.strings + 5, function);
	memset(&request, 0, sizeof(request));
	request.btf = (uintptr_t)&btf;
	request.btf_size = sizeof(btf);
	return call(BPF_BTF_LOAD, &request);
}

static int load(const char *name, const char *function)
{
	static struct bpf_insn code[INSTRUCTIONS] = { { BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 } };
	struct bpf_func_info info = { 0, 3 };
	union bpf_attr request;

	for (int i = 1; i < INSTRUCTIONS - 1; i++)
		code[i] = (struct bpf_insn){ BPF_ALU64 | BPF_MOD | BPF_K, .imm = 7 };
	code[INSTRUCTIONS - 1].code = BPF_JMP | BPF_EXIT;
	memset(&request, 0, sizeof(request));
	request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	request.insns = (uintptr_t)code;
	request.insn_cnt = INSTRUCTIONS;
	request.license = (uintptr_t) "GPL";
	strcpy(request.prog_name, name);
	if (*function) {
		request.prog_btf_fd = load_types(function);
		request.func_info = (uintptr_t)&info;
		request.func_info_rec_size = sizeof(info);
		request.func_info_cnt = 1;
	}
	return call(BPF_PROG_LOAD, &request);
}

static void run(int program)
{
	char packet[64] = "";
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.test.prog_fd = program;
	request.test.data_in = (uintptr_t)packet;
	request.test.data_size_in = sizeof(packet);
	request.test.repeat = 2000;
	for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;)
		call(BPF_PROG_TEST_RUN, &request);
}

int main(void)
{
	char line[128], name[16];
	int program = -1;

	/* Before Linux 5.11, programs count as locked memory. */
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	while (fgets(line, sizeof(line), stdin)) {
		char function[64] = "";

		if (sscanf(line, "%15s %63s", name, function) > 0) {
			close(program);
			usleep(300000); /* the kernel frees it a little later */
			program = load(name, function);
		} else {
			prctl(PR_SET_NAME, name);
			run(program);
		}
		puts("done");
		fflush(stdout);
	}
	return 0;
}
#else
int main(void)
{
	return 1; /* these headers have no BTF */
}
#endif
