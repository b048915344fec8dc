"""record loads the installed module when it may, and nothing else does."""
import os
import pathlib
import re
import shutil

import pytest
from counts import checks
from support import GUEST_MODULE, KSAMPLER, SHAPES, info, ksampler, needs_module, run

pytestmark = needs_module
INSTALLED = pathlib.Path("/lib/modules", os.uname().release, "extra/ksampler.ko")
SETTING = pathlib.Path("/etc/modprobe.d/ksampler.conf")


def is_loaded():
    return os.path.exists("/sys/module/ksampler")


@pytest.fixture(autouse=True)
def installed():
    INSTALLED.parent.mkdir(parents=True)
    SETTING.parent.mkdir(exist_ok=True)
    shutil.copy(GUEST_MODULE, INSTALLED)
    run("/sbin/depmod")
    run("/sbin/rmmod", "ksampler")
    yield
    shutil.rmtree(INSTALLED.parent.parent)
    SETTING.unlink(missing_ok=True)
    if not is_loaded():
        run("/sbin/insmod", GUEST_MODULE)


def test_roots_recording_loads_it_and_says_so_once():
    assert "loaded the ksampler module" in ksampler("record", SHAPES, "spin", 0.2).stderr
    assert info()["backend"] == "module" and is_loaded()
    assert "loaded" not in ksampler("record", SHAPES, "spin", 0.2).stderr


def test_what_has_no_use_for_it_leaves_it_alone(nobody):
    tool, _, options = nobody
    ksampler("stat", "true")
    ksampler("record", "--backend", "perf", "true")
    ksampler("record", "-e", "page-faults", "true")
    assert "container" in run("unshare", "--pid", "--fork", "--mount-proc", KSAMPLER, "record",
                              "true").stderr
    assert "only root" in run(tool, "record", "--backend", "module", "-o", "/dev/null", "true",
                              status=1, **options).stderr
    found = checks()["module"]
    assert found["status"] == "ok" and found["detail"].startswith("installed") and not is_loaded()


@pytest.mark.parametrize("line", ["blacklist ksampler", "install ksampler /bin/false"])
def test_a_setting_forbids_it(line):
    SETTING.write_text(line + "\n")
    assert "settings forbid" in ksampler("record", SHAPES, "spin", 0.2).stderr
    assert info()["backend"] == "perf" and info()["samples"] > 0
    assert "settings forbid" in ksampler("record", "--backend", "module", "true", status=1).stderr
    assert "/etc/modprobe.d" in checks()["module"]["fix"] and not is_loaded()


def test_the_kernels_refusal_is_passed_on():
    INSTALLED.write_bytes(INSTALLED.read_bytes()[:4096])
    said = ksampler("record", SHAPES, "spin", 0.2).stderr
    assert "using perf_event, because the ksampler module could not be loaded: " in said
    assert "format" in said or "Invalid argument" in said
    assert info()["samples"] > 0


def test_a_module_for_another_release_refuses_to_load():
    # The compiler may have cut the release into the operands of several instructions.
    start = re.escape(os.uname().release[:4].encode())
    INSTALLED.write_bytes(re.sub(b"(?<!vermagic=)" + start, b"2.6.", INSTALLED.read_bytes()))
    assert "could not be loaded" in ksampler("record", "true").stderr and not is_loaded()
    assert "this module was built for" in run("dmesg").stdout
