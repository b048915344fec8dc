"""Runs guest_steps.py in a guest, for each format of package."""
import pathlib
import subprocess
import sys

import pytest
from kernels import kernel_tree, make_stand_ins, release_of
from support import ROOT, run

HERE = pathlib.Path(__file__).parent


def build_next_release(folder, kind, signer):
    """Its module is a single file, since DKMS takes minutes over the real one under emulation."""
    run("git", "clone", "-q", ROOT, "next")
    with open("next/VERSION", "r+") as version:
        number = version.read().strip()
        version.seek(0)
        version.write(f"{number}.1\n")
    (folder / "next/module/main.c").write_text((HERE / "other_abi.c").read_text())
    (folder / "next/Kbuild").write_text(
        "obj-m := ksampler.o\nksampler-y := module/main.o\n"
        f"ccflags-y := -I$(src)/module -DKSAMPLER_VERSION='\"{number}.1\"'\n")
    run("env", "DEB_BUILD_OPTIONS=noopt", "next/tools/package", kind, "--sign", signer)
    return folder / "next/build/packages" / kind


@pytest.mark.parametrize("kind", ["deb", "rpm"])
def test_from_installation_to_removal(folder, packages, signer, kind):
    make_stand_ins(folder / "stand-ins", kind)
    run("tar", "-cPf", "stand-ins/headers.tar", kernel_tree("6.1").parent)
    settings = {"KIND": kind, "FIRST": packages(kind), "STAND_INS": folder / "stand-ins",
                "NEXT": build_next_release(folder, kind, signer), "SECOND": release_of("6.12"),
                "HEADERS": kernel_tree("6.1").parent}
    subprocess.run([ROOT / "tools/vm", "--timeout", "5400", "--", "env",
                    *(f"STEPS_{name}={value}" for name, value in settings.items()),
                    sys.executable, "-B", "-m", "pytest", "-vvs", "--tb=short",
                    HERE / "guest_steps.py"], cwd=ROOT, check=True)
