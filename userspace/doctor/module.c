// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "doctor/checks.h"
#include "host/kernel_file.h"
#include "host/system.h"
#include "uapi/ksampler.h"

#define DEVICE	    "/dev/ksampler"
#define BUILT	    "build/module/default/ksampler.ko"
#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

bool module_is_loaded(void)
{
	return !access("/sys/module/ksampler", F_OK);
}

/* Call it only if the module is loaded: to open a stale device node would ask for it to be. */
static struct error *try_device(void)
{
	AUTO_CLOSE int device = open(DEVICE, O_RDWR | O_CLOEXEC);
	struct ksampler_version version;

	if (device < 0 && errno == ENOENT)
		return error_advise(error_create("it is loaded, but there is no " DEVICE " here"),
				    "start the container with --device " DEVICE
				    " --cap-add SYS_ADMIN");
	if (device < 0 && (errno == EACCES || errno == EPERM))
		return error_advise(
			error_create("it is loaded, but only for root with CAP_SYS_ADMIN"),
			geteuid() ? "run ksampler with sudo" :
				    "start the container with --device " DEVICE
				    " --cap-add SYS_ADMIN");
	if (device < 0 && errno == EBUSY)
		return error_advise(error_create("it is loaded, but all its sessions are in use"),
				    "end a recording; sudo fuser -v " DEVICE " shows them");
	if (device < 0 || ioctl(device, KSAMPLER_GET_VERSION, &version))
		return error_errno("it is loaded, but " DEVICE " doesn't answer");
	if (version.abi != KSAMPLER_ABI_VERSION)
		return error_advise(
			error_create("the loaded one has ABI %u, and this command needs %d",
				     version.abi, KSAMPLER_ABI_VERSION),
			"in ksampler's source tree: make module && sudo rmmod ksampler && sudo "
			"insmod " BUILT);
	return NULL;
}

bool module_is_usable(void)
{
	struct error *error = module_is_loaded() ? try_device() : error_create("not loaded");
	bool is_usable = !error;

	error_destroy(error);
	return is_usable;
}

static const char *headers_command(void)
{
	AUTO_FREE char *distribution = system_distribution();

	return strstr(distribution, "debian") ? "sudo apt install linux-headers-$(uname -r) && " :
						"sudo yum install kernel-devel-$(uname -r) && ";
}

static void advise_loading(struct findings *findings)
{
	struct utsname name = { .release = "" };
	AUTO_FREE char *installed = NULL, *headers = NULL;

	uname(&name);
	installed = kernel_file_read("/lib/modules/%s/modules.dep", name.release);
	headers = string_format("/lib/modules/%s/build/Makefile", name.release);
	if (installed && strstr(installed, "/ksampler.ko"))
		findings_fix(findings, "sudo modprobe ksampler");
	else
		findings_fix(findings,
			     "in ksampler's source tree%s: %smake module && sudo insmod " BUILT,
			     system_in_first_pid_namespace() ? "" : ", on the host",
			     access(headers, F_OK) ? headers_command() : "");
}

static void check_presence(struct findings *findings)
{
	const char *obstacle = NULL;
	struct error *error;

	if (module_is_loaded()) {
		error = try_device();
		if (error)
			findings_add_error(findings, "module", VERDICT_LIMITED, error);
		else
			findings_add(findings, "module", VERDICT_OK, "loaded, with ABI %d",
				     KSAMPLER_ABI_VERSION);
		return;
	}
	if (access("/proc/modules", F_OK))
		obstacle = ", and this kernel was built without modules";
	else if (system_setting("modules_disabled", 0))
		obstacle = ", and kernel.modules_disabled forbids it until the next boot";
	findings_add(findings, "module", VERDICT_LIMITED,
		     "not loaded%s: perf_event takes its place", obstacle ? obstacle : "");
	if (!obstacle)
		advise_loading(findings);
}

/* Four bytes of attributes come before the value. */
static bool has_secure_boot(void)
{
	AUTO_FCLOSE FILE *file = fopen(SECURE_BOOT, "re");
	uint8_t bytes[5];

	return file && fread(bytes, sizeof(bytes), 1, file) == 1 && bytes[4];
}

static void check_signing(struct findings *findings)
{
	AUTO_FREE char *lockdown = system_read_line("/sys/kernel/security/lockdown");
	AUTO_FREE char *enforced = system_read_line("/sys/module/module/parameters/sig_enforce");
	bool is_locked = lockdown && !strstr(lockdown, "[none]"), is_on = has_secure_boot();
	bool needs_signature = is_locked || (enforced && *enforced == 'Y') || (is_on && !lockdown);
	bool is_in_the_way = needs_signature && !module_is_loaded();
	bool hides_kernel = lockdown && strstr(lockdown, "[confidentiality]");

	findings_add(findings, "secure-boot",
		     is_in_the_way || hides_kernel ? VERDICT_LIMITED : VERDICT_OK, "%s; %s%s",
		     is_on ? "on" : "off",
		     needs_signature ? "the kernel loads only signed modules" :
				       "the kernel asks for no signature",
		     hides_kernel ? ", and its lockdown keeps perf_event from sampling it" : "");
	if (is_in_the_way && is_on)
		findings_fix(
			findings,
			"openssl req -new -x509 -newkey rsa:2048 -nodes -subj /CN=ksampler -days "
			"3650 -keyout mok.key -outform DER -out mok.der && /lib/modules/$(uname "
			"-r)/build/scripts/sign-file sha256 mok.key mok.der " BUILT
			" && sudo mokutil --import mok.der, then reboot and enrol the key at the "
			"console");
	else if (is_in_the_way || hides_kernel)
		findings_fix(findings, "boot without lockdown= and module.sig_enforce (on EL: sudo "
				       "grubby --update-kernel=ALL --remove-args='lockdown "
				       "module.sig_enforce')");
}

void check_module(struct findings *findings)
{
	check_presence(findings);
	check_signing(findings);
}
