// SPDX-License-Identifier: GPL-2.0-or-later
#include "faults.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common.h"

static bool set(const char *kind, const char *name, const char *value)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/kernel/debug/%s/%s", kind, name);
	return try_write(path, value);
}

static bool enable(const char *kind)
{
	return set(kind, "task-filter", "Y") && set(kind, "verbose", "0") &&
	       set(kind, "times", "-1") && set(kind, "probability", "10");
}

const char *faults_init(void)
{
	bool ready = enable("failslab") && set("failslab", "ignore-gfp-wait", "N") &&
		     enable("fail_page_alloc") && set("fail_page_alloc", "ignore-gfp-wait", "N") &&
		     set("fail_page_alloc", "ignore-gfp-highmem", "N") &&
		     set("fail_page_alloc", "min-order", "0") && enable("fail_usercopy");

	return ready ? NULL : "this kernel has no fault injection";
}

void faults_set(bool wanted)
{
	static int file = -1;
	int error = errno;

	if (wanted && file < 0) {
		MUST(file = open("/proc/self/make-it-fail", O_WRONLY));
		MUST(write(file, "1", 1));
	} else if (!wanted && file >= 0) {
		/* This too may be made to fail. */
		while (write(file, "0", 1) != 1)
			EXPECT(errno == EFAULT || errno == ENOMEM, "ending faults: %s",
			       strerror(errno));
		close(file);
		file = -1;
	}
	errno = error;
}
