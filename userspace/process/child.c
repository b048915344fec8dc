// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/child.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "process/signals.h"

static __attribute__((noreturn)) void run_when_released(int channel, char *const *arguments,
							bool keep_off_stdout)
{
	char go;
	int number;

	signals_give_back();
	if (read(channel, &go, 1) == 1) {
		if (keep_off_stdout)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		execvp(arguments[0], arguments);
		number = errno;
		send(channel, &number, sizeof(number), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

struct error *child_prepare(struct child *child, char *const *arguments, bool keep_off_stdout)
{
	struct error *error = NULL;
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno("cannot start %s", arguments[0]);
	pid = fork();
	if (!pid) {
		close(ends[0]);
		run_when_released(ends[1], arguments, keep_off_stdout);
	}
	if (pid < 0) {
		error = error_errno("cannot start %s", arguments[0]);
		close(ends[0]);
	} else {
		*child = (struct child){ .pid = pid, .name = arguments[0], .channel = ends[0] };
		/* If it came to us ignored, the kernel would throw the status away. */
		signal(SIGCHLD, SIG_DFL);
	}
	close(ends[1]);
	return error;
}

static struct error *explain_exec(const char *name, int number)
{
	if (number == ENOENT && strchr(name, '/') && !access(name, F_OK))
		return error_advise(
			error_create("cannot run %s: its interpreter was not found", name),
			"check its #! line, which must not end in a carriage return");
	if (number == ENOENT)
		return error_advise(error_create("cannot run %s: command not found", name),
				    strchr(name, '/') ? "check the path" :
							"check the name and PATH; a program in "
							"this folder needs ./ in front");
	errno = number;
	return error_advise(error_errno("cannot run %s", name),
			    "check that it is a program, and that you may execute it");
}

struct error *child_release(struct child *child)
{
	AUTO_CLOSE int channel = child->channel;
	int number;

	child->channel = -1;
	/* exec closes the other end. */
	if (send(channel, "", 1, MSG_NOSIGNAL) != 1 ||
	    recv(channel, &number, sizeof(number), MSG_WAITALL) != sizeof(number))
		return NULL;
	waitpid(child->pid, NULL, 0);
	child->has_ended = true;
	return explain_exec(child->name, number);
}

bool child_has_ended(struct child *child)
{
	int status;

	if (!child->has_ended && wait4(child->pid, &status, WNOHANG, &child->usage) == child->pid) {
		child->has_ended = true;
		child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	}
	return child->has_ended;
}

bool child_is_zombie(struct child *child)
{
	siginfo_t found = { 0 };

	/* The C library's waitid lacks the last argument. */
	return !syscall(SYS_waitid, P_PID, child->pid, &found, WEXITED | WNOHANG | WNOWAIT,
			&child->usage) &&
	       found.si_pid;
}

void child_deinit(struct child *child)
{
	if (child->pid && child->channel >= 0) {
		close(child->channel);
		waitpid(child->pid, NULL, 0);
	}
}
