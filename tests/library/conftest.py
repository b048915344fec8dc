"""The programs that the library's tests run. Each is built once."""
import functools
import os

import pytest
from inside import compile_to
from support import ROOT, run


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return tmp_path_factory.mktemp("built")


@pytest.fixture(scope="session")
def installed(built):
    """The library's folder, after an install such as a package's."""
    run("make", "-s", "-C", ROOT, "install-library", f"DESTDIR={built}", "PREFIX=/opt/k",
        "LIBDIR=/opt/k/lib64")
    return built / "opt/k/lib64"


@pytest.fixture(scope="session")
def flags(built, installed):
    def ask(*options):
        variables = {**os.environ, "PKG_CONFIG_PATH": str(installed / "pkgconfig"),
                     "PKG_CONFIG_SYSROOT_DIR": str(built)}
        return run("pkg-config", "--cflags", "--libs", *options, "ksampler-profiler",
                   env=variables).stdout.split()
    return ask


@pytest.fixture(scope="session")
def client_with(built, installed, flags):
    @functools.cache
    def build(kind):
        options = {
            "shared": [*flags(), f"-Wl,-rpath,{installed}"],
            "archive": ["-l:libksampler-profiler.a" if flag == "-lksampler-profiler" else flag
                        for flag in flags("--static")],
            "static": ["-static", *flags("--static")],
            "gperftools": ["-lprofiler"],
        }
        return compile_to(built / f"client-{kind}", "client.c", "-Wno-nonnull", *options[kind])
    return build


@pytest.fixture(scope="session")
def client(client_with):
    return client_with("shared")


@pytest.fixture(scope="session")
def habits(built):
    return compile_to(built / "habits", "habits.c")


@pytest.fixture(scope="session")
def plugins_with(built):
    @functools.cache
    def build(time):
        return [compile_to(built / f"{name}-{time}.so", "plugin.c", "-shared", "-fPIC",
                           f"-DNAME={name}", f"-DFRAME_BYTES={size}", f"-DTIME={time}")
                for name, size in (("apple", 256), ("peach", 1024))]
    return build
