"""A host's life with our packages, step after step. test_lifecycle.py runs it in a guest."""
import os
import pathlib
import shutil
import subprocess

import pytest
from counts import checks
from support import GUEST_MODULE, ROOT, SHAPES, info, needs_module, run

pytestmark = needs_module
KIND, FIRST, NEXT, STAND_INS, SECOND, HEADERS = (
    os.environ[f"STEPS_{name}"] for name in "KIND FIRST NEXT STAND_INS SECOND HEADERS".split())
RUNNING = os.uname().release
VERSION = (ROOT / "VERSION").read_text().strip()
NEXT_VERSION = f"{VERSION}.1"
BOTH = ("ksampler", "ksampler-dkms")
TOOL = "/usr/bin/ksampler"
MODULES = pathlib.Path("/lib/modules")
installed_paths = set()


def transact(*command):
    """rpm ends with 0 even if a package's script has failed."""
    result = subprocess.run([str(word) for word in command], stdin=subprocess.DEVNULL, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    print(result.stdout)
    assert result.returncode == 0 and "scriptlet failed" not in result.stdout
    return result.stdout


class Apt:
    remove = "purge"

    def prepare(self):
        """One package stands for all of the host's, whose lists dpkg would take minutes over."""
        for folder in ("/etc/apt/sources.list.d", "/etc/apt/apt.conf.d", "/var/lib/apt/lists",
                       "/var/lib/dpkg"):
            run("mount", "-t", "tmpfs", "empty", folder)
        for folder in ("info", "triggers", "updates"):
            os.mkdir(f"/var/lib/dpkg/{folder}")
        pathlib.Path("/var/lib/dpkg/info/base.list").touch()
        shutil.copy(f"{STAND_INS}/status", "/var/lib/dpkg")

    def use(self, folder):
        pathlib.Path("/etc/apt/sources.list").write_text(
            f"deb [signed-by={folder}/ksampler.asc] file:{folder} ./\n")
        self("update")

    def files(self, *names):
        return run("dpkg", "-L", *names).stdout.splitlines()

    def __call__(self, *words):
        return transact("apt-get", "-y", "-o", "APT::Sandbox::User=root", *words)


class Dnf:
    remove = "remove"

    def prepare(self):
        transact("rpm", "-i", f"{STAND_INS}/base.rpm")
        os.makedirs("/etc/yum.repos.d", exist_ok=True)

    def use(self, folder):
        pathlib.Path("/etc/yum.repos.d/ksampler.repo").write_text(
            f"[ksampler]\nname=ksampler\nbaseurl=file://{folder}\ngpgcheck=1\nrepo_gpgcheck=1\n"
            f"gpgkey=file://{folder}/ksampler.asc\nmetadata_expire=0\n")

    def files(self, *names):
        return run("rpm", "-ql", *names).stdout.splitlines()

    def __call__(self, *words):
        return transact("dnf", "-y", "--releasever=9", *words)


manager = {"deb": Apt, "rpm": Dnf}[KIND]()


def stand_in(name):
    return f"{STAND_INS}/{name}.{KIND}"


def package_of(name):
    return name if KIND == "deb" else name.replace("headers", "kernel-devel")


def modules():
    """The version of the module that modprobe would load, for each kernel that has one."""
    found = {}
    for path in MODULES.rglob("ksampler.ko*"):
        release = path.relative_to(MODULES).parts[0]
        fields = dict(line.split(None, 1) for line in run(
            "modinfo", "-k", release, "ksampler").stdout.splitlines() if line[0].isalpha()
            and len(line.split()) > 1)
        assert release not in found and fields["vermagic:"].startswith(release + " ")
        found[release] = fields["version:"]
    return found


def is_loaded():
    return os.path.exists("/sys/module/ksampler")


def assert_records(backend):
    """Unoptimised and emulated, the recorder loses its first seconds while it reads libraries."""
    said = run(TOOL, "record", "-a", "-F", 999, "--", SHAPES, "spin", 10).stderr
    assert info()["backend"] == backend and ";main;" in run(TOOL, "collapse").stdout
    return said


def remove(*names):
    installed_paths.update(path for path in manager.files(*names) if "ksampler" in path)
    manager(manager.remove, *names)
    assert TOOL in installed_paths and not list(filter(os.path.lexists, installed_paths))
    assert not modules() and not is_loaded() and not run("dkms", "status").stdout
    assert not [path for folder in ("/var/lib/dkms", "/usr/src")
                for path in pathlib.Path(folder).glob("ksampler*")]
    assert not [path for path in MODULES.glob("*/modules.dep") if "ksampler" in path.read_text()]


def settings():
    return run("sysctl", "-a", "-r", "perf_event|kptr_restrict|modules_disabled").stdout


@pytest.fixture(scope="module", autouse=True)
def in_memory():
    """To open one of the host's files is slow, and a build opens these thousands of times."""
    run("mount", "-t", "tmpfs", "headers", HEADERS)
    run("tar", "-xPf", f"{STAND_INS}/headers.tar")
    programs = [shutil.which(name) for name in (
        "sh bash sed grep awk find make gcc as cat rm uname readlink basename mkdir").split()]
    libraries = [word for word in run("ldd", *programs).stdout.split()
                 if word.startswith("/") and not word.endswith(":")]
    # A change of mode copies a file to the overlay's upper layer.
    for path in {*programs, *libraries, "/etc/ld.so.cache"}:
        os.chmod(path, os.stat(path).st_mode)
    os.environ["LC_ALL"] = "C"


def test_installing_builds_the_module_and_loads_nothing():
    run("rmmod", "ksampler")
    before = settings()
    manager.prepare()
    manager.use(FIRST)
    manager("install", stand_in("kernel-6.1"), stand_in("headers-6.1"), *BOTH)
    installed_paths.update(path for path in manager.files(*BOTH) if "ksampler" in path)
    assert modules() == {RUNNING: VERSION} and not is_loaded() and settings() == before


def test_stat_and_record_run_on_it():
    assert "task-clock" in run(TOOL, "stat", "ls").stderr
    assert "loaded the ksampler module" in assert_records("module")


def test_an_upgrade_replaces_it_and_the_loaded_one_goes_on_working():
    manager.use(NEXT)
    manager("install" if KIND == "deb" else "upgrade", *BOTH)
    assert modules() == {RUNNING: NEXT_VERSION}
    assert not os.path.exists(f"/var/lib/dkms/ksampler/{VERSION}")
    assert_records("module")
    assert f"version {VERSION} is loaded" in checks(TOOL)["module"]["detail"]


def test_a_module_of_another_abi_is_passed_over_with_a_word():
    run("rmmod", "ksampler")
    assert "using perf_event, because the loaded module has ABI 0" in assert_records("perf")


def test_reinstalling_keeps_it():
    manager("reinstall", *BOTH)
    assert modules() == {RUNNING: NEXT_VERSION}


def test_a_second_kernel_gets_its_own_once_it_has_headers():
    assert f"no module for {SECOND} until" in manager("install", stand_in("kernel-6.12"))
    assert modules() == {RUNNING: NEXT_VERSION}
    manager("install", stand_in("headers-6.12"))
    assert modules() == {RUNNING: NEXT_VERSION, SECOND: NEXT_VERSION}


def test_removal_leaves_nothing():
    remove(*BOTH)


def test_no_step_fails_when_the_module_cannot_be_built():
    second = ("kernel-6.12", "headers-6.12")
    manager(manager.remove, *map(package_of, second))
    compiler = pathlib.Path(shutil.which("gcc")).resolve()
    compiler.unlink()
    compiler.symlink_to("/bin/false")

    manager.use(FIRST)
    assert "could not be built" in manager("install", *BOTH)
    assert "is not loaded" in assert_records("perf")
    fix = checks(TOOL)["module"]["fix"]
    assert fix.startswith(f"sudo dkms install ksampler/{VERSION};")
    assert os.path.getsize(fix.split()[-1])

    manager.use(NEXT)
    assert "could not be built" in manager("install" if KIND == "deb" else "upgrade", *BOTH)
    assert "could not be built" in manager("reinstall", *BOTH)
    assert f"{SECOND} could not be built" in manager("install", *map(stand_in, second))
    assert run("dkms", "status").stdout == f"ksampler/{NEXT_VERSION}: added\n"
    assert_records("perf")


def test_doctor_tells_of_missing_headers():
    manager(manager.remove, package_of("headers-6.1"))
    assert "headers-$(uname -r) && sudo dkms install" in checks(TOOL)["module"]["fix"]
    remove(*BOTH)


@pytest.mark.skipif(KIND != "rpm", reason="only RPM has a prebuilt module")
def test_the_prebuilt_module_needs_no_compiler_and_holds_no_kernel_back():
    manager.use(FIRST)
    manager("install", "ksampler", f"kmod-ksampler-{RUNNING}")
    assert modules() == {RUNNING: VERSION} and not is_loaded()
    assert_records("module")
    transact("rpm", "--erase", "--test", "kernel-6.1")
    remove("ksampler", f"kmod-ksampler-{RUNNING}")


def test_an_unsigned_module_is_refused_and_recording_goes_on():
    """It is the last step, since only a reboot undoes the setting."""
    manager("install", "--no-install-recommends" if KIND == "deb" else "-q", "ksampler")
    (MODULES / RUNNING / "extra").mkdir(exist_ok=True)
    shutil.copy(GUEST_MODULE, MODULES / RUNNING / "extra")
    run("depmod")
    pathlib.Path("/sys/module/module/parameters/sig_enforce").write_text("1")
    assert "could not be loaded: Key was rejected" in assert_records("perf") and not is_loaded()
    found = checks(TOOL)["secure-boot"]
    assert found["status"] == "limited" and "only signed modules" in found["detail"]
