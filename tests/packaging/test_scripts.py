"""The packages' scripts, on a made-up host. tests/distribution runs them for real, in a guest."""
import os
import re
import shutil

import pytest
from support import ROOT, run

PROGRAMS = ("dkms", "depmod", "rmmod", "systemctl", "deb-systemd-invoke", "deb-systemd-helper")


@pytest.fixture
def host(folder):
    """Runs a script with its paths moved into the folder, and returns the programs' calls."""
    for path in ("bin", "run/systemd/system"):
        (folder / path).mkdir(parents=True)
    for name in PROGRAMS:
        (folder / "bin" / name).write_text(f'#!/bin/sh\necho {name} "$@" >>calls\n')
        (folder / "bin" / name).chmod(0o755)

    def run_script(text, *arguments):
        text = re.sub(r"(?m)^PATH=.*|/sbin/", "", text)
        text = re.sub(r"(?<=[\s\"=])/(?=lib/modules|var/lib|run/)", "./", text)
        (folder / "calls").write_text("")
        run("sh", "-c", text, "script", *arguments,
            env={"PATH": f"{folder}/bin:{os.environ['PATH']}"})
        return (folder / "calls").read_text().splitlines()

    return run_script


def weak_link(folder, kernel, path, target):
    link = folder / "lib/modules" / kernel / "weak-updates" / path
    link.parent.mkdir(parents=True)
    link.symlink_to(target)
    return link


@pytest.mark.parametrize("step", ["build", "remove", "erase"])
def test_dkms_takes_away_the_links_that_an_el_kernel_makes(folder, host, step):
    link = weak_link(folder, "new", "ksampler.ko.xz", "../../old/extra/ksampler.ko.xz")
    assert "depmod -a new" in host((ROOT / "dkms/ksampler-dkms").read_text(), step, "1.0")
    assert not link.is_symlink()


def test_a_prebuilt_module_leaves_no_dangling_link(folder, host):
    spec = (ROOT / "rpm/ksampler.spec").read_text()
    script = re.search(r"^%postun -n kmod.*?\n(.*?)^%files", spec, re.M | re.S)[1]
    dangling = weak_link(folder, "new", "ksampler/ksampler.ko", "gone")
    another = weak_link(folder, "newer", "ksampler/ksampler.ko", folder / "bin/dkms")
    assert host(script.replace("%{kmod}", "old"), 0) == ["depmod -a new"]
    assert not dangling.parent.exists() and another.exists()


@pytest.mark.skipif(not shutil.which("dh"), reason="needs debhelper")
def test_the_deb_restarts_a_running_daemon_and_stops_it_on_removal(folder, host):
    shutil.copytree(ROOT / "debian", "debian")
    run("sed", "-i", "s/@VERSION@/1/; s/@MAINTAINER@/A <a@b.invalid>/; "
        "s/@DATE@/Thu, 01 Jan 2026 00:00:00 +0000/", "debian/changelog", "debian/control")
    run("install", "-Dt", "debian/ksampler/lib/systemd/system", ROOT / "systemd/ksampler.service")
    run("sh", "-c", "debian/rules override_dh_installsystemd && dh_installdeb -p ksampler")

    def unit_calls(script, *arguments):
        path = folder / "debian/ksampler/DEBIAN" / script
        calls = host(path.read_text(), *arguments) if path.exists() else []
        return [call.split()[1] for call in calls if call.startswith("deb-systemd-invoke")]

    assert unit_calls("postinst", "configure") == []
    assert unit_calls("prerm", "upgrade", 2) + unit_calls("preinst", "upgrade", 1) + unit_calls(
        "postinst", "configure", 1) == ["try-restart"]
    assert unit_calls("prerm", "remove") == ["stop"]


def test_a_folder_with_other_things_in_it_is_not_replaced(folder):
    (folder / "rpm").mkdir()
    (folder / "rpm/other-1.rpm").touch()
    said = run(ROOT / "tools/package", "rpm", "--output", folder, status=1).stderr
    assert "holds other-1.rpm" in said and os.listdir("rpm") == ["other-1.rpm"]
