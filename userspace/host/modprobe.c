// SPDX-License-Identifier: GPL-2.0-or-later
#include "host/modprobe.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/memory.h"
#include "base/text.h"
#include "host/kernel_file.h"
#include "host/system.h"

#define ASK_DOCTOR "sudo ksampler doctor says how to get it; or use --backend perf"

static bool has_loaded;

bool module_was_loaded_by_us(void)
{
	return has_loaded;
}

bool module_is_loaded(void)
{
	return !access("/sys/module/ksampler", F_OK);
}

bool module_is_installed(void)
{
	struct utsname name = { .release = "" };
	AUTO_FREE char *index = NULL;

	uname(&name);
	index = kernel_file_read("/lib/modules/%s/modules.dep", name.release);
	/* A link to another kernel's module will refuse to load. */
	return index && strstr(index, "/ksampler.ko") && !strstr(index, "weak-updates/ksampler");
}

/* Returns the last line that it printed, to be freed. Its status doesn't tell of a blacklist. */
static char *modprobe(const char *options)
{
	AUTO_FREE char *command = string_format(
		"LC_ALL=C /sbin/modprobe --use-blacklist %s ksampler 2>&1 </dev/null", options);
	FILE *output = popen(command, "re");
	char line[512] = "";

	if (!output)
		return string_format("cannot run modprobe: %m");
	while (fgets(line, sizeof(line), output))
		line[strcspn(line, "\n")] = '\0';
	pclose(output);
	return string_copy(line);
}

bool module_is_blacklisted(void)
{
	AUTO_FREE char *plan = modprobe("--dry-run --verbose");

	/* "install ksampler /bin/false" is the other usual way to forbid a module. */
	return !*plan || (text_starts_with(plan, "install ") && !strstr(plan, "ksampler"));
}

struct error *module_load(void)
{
	AUTO_FREE char *complaint = NULL;
	const char *cause;

	if (!module_is_installed())
		return error_advise(error_create("the ksampler module is not loaded"), ASK_DOCTOR);
	if (geteuid())
		return error_advise(
			error_create("the ksampler module is not loaded, and only root can use it"),
			"run it with sudo, or use --backend perf");
	/* A container would change its host, and still have no device. */
	if (!system_in_first_pid_namespace())
		return error_advise(
			error_create("the ksampler module is not loaded, and this is a container"),
			"run modprobe ksampler on the host, or use --backend perf");
	if (module_is_blacklisted() && !module_is_loaded())
		return error_advise(
			error_create("the ksampler module is not loaded, and modprobe's "
				     "settings forbid loading it"),
			"see /etc/modprobe.d, or use --backend perf");

	complaint = modprobe("");
	has_loaded = module_is_loaded();
	if (has_loaded)
		return NULL;
	cause = strstr(complaint, "': ");
	return error_advise(error_create("the ksampler module could not be loaded: %s",
					 cause ? cause + strlen("': ") : complaint),
			    ASK_DOCTOR);
}
