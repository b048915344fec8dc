"""Workloads built with other compilers, linkers and flags. Guests reuse what the host built."""
import hashlib
import os
import shutil

import pytest
from support import ROOT, WORKLOADS, run

SOURCES = ROOT / "tests/workloads"


def build(name, source, *command, needs=None):
    """The command gets -o and the source at its end. Returns the program's path."""
    source = SOURCES / source
    recipe = hashlib.sha256(repr(command).encode() + source.read_bytes()).hexdigest()[:12]
    program = WORKLOADS / "variants" / recipe / name
    if not program.exists():
        for tool in (command[0], needs or command[0]):
            if not shutil.which(tool):
                pytest.skip(f"needs {tool}")
        program.parent.mkdir(parents=True, exist_ok=True)
        run(*command, "-o", program, source,
            env={**os.environ, "GOCACHE": str(ROOT / "build/go"), "GOFLAGS": "", "GOPROXY": "off"})
    return program


def plugin(name, seconds=0.7):
    return build(f"{name}.so", "variants/plugin.c", "gcc", "-O2", "-shared", "-fPIC",
                 f"-DNAME={name}", f"-DSECONDS={seconds}")
