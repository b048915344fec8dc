"""Where the recorder finds names for a stripped file, and which files it must not believe."""
import lzma
import os
import pathlib
import shutil

import pytest
from binaries import assert_named, assert_unnamed, by_build_id, inlining, place, split_off
from support import RECORD, WORKLOADS, Profile, info, needs_root, record, run
from variants import build

NO_ID = "-Wl,--build-id=none"
FIXED_ID = "-Wl,--build-id=0x0123456789abcdef"


@pytest.mark.parametrize("flags, debug, tool", [
    ((), "app.debug", "objcopy"), ((), ".debug/symbols", "eu-strip"),
    ((NO_ID,), "app.debug", "eu-strip"), ((NO_ID, "-no-pie"), ".debug/app.dbg", "objcopy"),
])
def test_a_debug_link(flags, debug, tool):
    split_off(inlining(*flags), debug=debug, tool=tool)
    record("./app")
    assert_named("main", "hidden")


@needs_root
@pytest.mark.parametrize("root", ["root/usr/lib/debug", "host"])
@pytest.mark.parametrize("by", ["build-id", "path"])
def test_the_debug_folders_of_the_process_and_of_the_host(root, by):
    split_off(inlining("-static"), "root/usr/bin/app")
    name = by_build_id("app.debug")
    if by == "path":
        # The host is asked for the path that the kernel reports, from the process's root.
        name = "usr/bin/app.debug"
    place("app.debug", f"{root}/{name}")
    os.makedirs("host", exist_ok=True)
    run("unshare", "--mount", "sh", "-ec", 'mount --bind host /usr/lib/debug; exec "$@"', "sh",
        *RECORD, "chroot", "root", "/usr/bin/app")
    assert_named("main", "hidden")


@needs_root
def test_a_link_does_not_lead_out_of_the_process_root(folder):
    split_off(inlining("-static"), "root/app", "outside/app.debug")
    os.symlink(folder / "outside/app.debug", "root/app.debug")
    record("chroot", "root", "/app")
    assert_unnamed()


@pytest.mark.parametrize("flags, stale_flags", [
    ((), ()), ((NO_ID,), (NO_ID,)), ((), (NO_ID,)), ((NO_ID,), ()),
    ((FIXED_ID,), (FIXED_ID, "-O0")),
], ids=["build-id", "checksum", "lacks-id", "has-id", "same-id-other-code"])
def test_the_debug_file_of_another_build_is_not_used(flags, stale_flags):
    split_off(inlining(*flags))
    split_off(inlining(*stale_flags, name="stale"), "other")
    record("./app")
    assert_unnamed()


@pytest.mark.parametrize("change", [
    "rm $0; mkfifo $0", "ln -sf /dev/zero $0", "rm $0; ln -s $0 $0", "truncate -s 2000 $0",
    "truncate -s 100G $0",
], ids=["fifo", "device", "loop", "cut", "huge"])
def test_something_else_in_the_place_of_a_debug_file(change):
    split_off(inlining(NO_ID))
    run("sh", "-ec", change, "app.debug")
    record("./app")
    os.remove("app.debug")
    assert_unnamed()
    assert info()["recorder_cpu_seconds"] < 5


def embed(packed, program="app"):
    pathlib.Path("packed").write_bytes(packed)
    run("objcopy", "--add-section", ".gnu_debugdata=packed", program)


def symbols_of(program):
    run("objcopy", "--only-keep-debug", program, "symbols")
    run("objcopy", "--strip-debug", "symbols")
    return pathlib.Path("symbols").read_bytes()


def test_embedded_symbols():
    run("strip", "-o", "app", inlining())
    embed(lzma.compress(symbols_of(inlining())))
    record("./app")
    assert_named("main", "hidden")


def test_embedded_symbols_that_unpack_to_too_much():
    run("strip", "-o", "app", inlining())
    embed(lzma.compress(symbols_of(inlining()) + bytes(40 << 20), preset=0))
    record("./app")
    assert_unnamed()


@pytest.mark.parametrize("embedded", [False, True])
def test_a_prelinked_library_whose_symbols_have_the_old_addresses(embedded):
    """prelink moves a library and keeps its build-id, which linking it twice does as well."""
    def link(*flags):
        return build("moved.so", "variants/plugin.c", "gcc", "-O2", "-shared", "-fPIC", FIXED_ID,
                     "-fvisibility=default", "-DNAME=hidden", "-DSECONDS=0.15", *flags)

    split_off(link("-Wl,-Ttext-segment=0x3a00000000"), "moved.so", "moved.debug")
    if embedded:
        os.remove("moved.debug")
        embed(lzma.compress(symbols_of(link())), "moved.so")
    else:
        run("objcopy", "--only-keep-debug", link(), "moved.debug")
    assert "hidden" not in run("nm", "-D", "moved.so").stdout
    shutil.copy(WORKLOADS / "loader", "app")
    record("./app", "dlopen", "./moved.so")
    assert_named("run", "hidden")


def test_time_in_a_stub_goes_to_the_stub():
    record("-F", 4999, build("app", "variants/calls.c", "gcc", "-O2", "-fno-builtin"))
    profile = Profile.read()
    assert profile.through("main", "abs@plt").total > 0
    assert not profile.through("main").where(lambda frames: "+0x" in frames[-1]).total


def test_the_remedy_is_a_command_that_works():
    split_off(inlining(), debug="DIR/app.debug")
    record("-o", "my profile", "./app")
    remedy = info("my profile")["culprits"][0]["remedy"]
    run("sh", "-c", remedy[remedy.index("ksampler symbolize"):],
        env={"PATH": f"{RECORD[0].parent}:{os.environ['PATH']}"})
    assert_named("main", "hidden", arguments=["my profile"])


def test_symbolize_is_no_remedy_without_a_build_id():
    run("strip", "-o", "app", inlining(NO_ID))
    record("./app")
    assert info()["culprits"][0]["remedy"].startswith("record again")
