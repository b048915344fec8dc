"""Switches and time off the CPU, against what the workload measures for itself."""
import os
import signal

import pytest
from pytest import approx
from support import (BACKEND, GUEST_MODULE, IS_EL7, LACKS_CALL_STACKS, RECORD, SHAPES, WAITS,
                     WORKLOADS, Profile, faking, info, ksampler, needs_call_stacks, needs_root,
                     record, run, truth_of, wait_until)
from variants import build

pytestmark = needs_root
SLEEPING, DISK, QUEUED = "[sleeping]", "[disk wait]", "[waiting for CPU]"


def deadlocked(spawn, program=WAITS):
    target = spawn(program, "deadlock")
    assert target.stdout.readline() == "ready\n"
    wait_until(lambda: run("ps", "-Lo", "state=", "-p", target.pid).stdout.split() == ["S"] * 3)
    return target


@pytest.mark.parametrize("options", [(), ("-a",), ("-F", 99)], ids=str)
def test_long_and_short_sleeps_have_their_shares_and_total(options):
    # Short waits are chosen by chance: a low rate needs longer, which is free in a guest.
    seconds = 3.5 if "-F" not in options else 39.5 if GUEST_MODULE else 11.5
    truth = truth_of(record("--off-cpu", *options, WAITS, "sleeps", seconds))
    profile = Profile.read().thread("waits").where(
        lambda frames: "main" in frames or "[truncated]" in frames)
    total = sum(truth.values())
    long, short = (100 * truth[name] / total for name in ("long_sleep", "short_sleeps"))
    # On perf_event, a short sleep that a busy host makes longer than its fellows may get no stack.
    unseen = 100 - profile.percent("main")
    assert profile.percent("main", "long_sleep") == approx(long, abs=2)
    assert profile.percent("main", "short_sleeps") + unseen == approx(short, abs=2)
    assert LACKS_CALL_STACKS or unseen < (1 if BACKEND == "module" else short / 2)
    assert profile.total == approx(total, rel=0.05)
    assert profile.through("long_sleep").percent(SLEEPING) > 95
    assert [info()[key] for key in ("event", "unit", "lost")] == ["off-cpu", "microseconds", 0]


@needs_call_stacks
def test_threads_that_contend_for_a_mutex():
    truth = truth_of(record("--wall", WAITS, "mutex", 3))
    for name in ("one", "two"):
        thread = Profile.read().thread(name)
        locking = thread.through("contend", "take_lock").where(
            lambda frames: frames[-1] in (SLEEPING, QUEUED))
        assert thread.total == approx(truth[name], rel=0.05)
        assert locking.total == approx(truth[f"{name}-lock"], abs=0.05 * truth[name])
        assert locking.percent(SLEEPING) > 50


def test_three_busy_threads_on_one_cpu():
    truth = truth_of(record("--wall", WAITS, "busy", 3))
    for name in ("one", "two", "three"):
        thread = Profile.read().thread(name)
        queued = thread.through("keep_busy", "spin").through(QUEUED)
        assert thread.total == approx(truth[name], rel=0.05)
        assert queued.total == approx(truth[f"{name}-off"], rel=0.1)
        assert thread.percent(SLEEPING) < 5
    assert sum(info()["weight_by_state"].values()) == info()["weight"] == Profile.read().total


# The program goes by its CPU clock, which also stops for steal time and starts before a switch.
# That is much of a fast disk's waits, and nothing of vfork's.
@pytest.mark.parametrize("mode, function, margin", [("fsync", "save_file", 0.6),
                                                    ("vfork", "await_child", 0.1)])
def test_an_uninterruptible_wait_is_disk_wait(mode, function, margin):
    # A guest's own files are in memory, but this folder is its host's.
    folder = "/exchange" if GUEST_MODULE else WORKLOADS
    if mode == "fsync" and run("stat", "-fc%T", folder).stdout == "tmpfs\n":
        pytest.skip("the build folder is in memory, where fsync doesn't wait")
    if mode == "fsync" and GUEST_MODULE and IS_EL7:
        pytest.skip("el7's 9p waits in an ordinary sleep")
    truth = truth_of(record("--off-cpu", "-o", os.path.abspath("ksampler.data"), WAITS, mode, 2,
                            cwd=folder))
    waiting = Profile.read().through("main", function).where(lambda frames: "usleep" not in frames)
    assert waiting.total == approx(truth[function], rel=margin)
    assert waiting.through(DISK).total > 10 * waiting.through(SLEEPING).total


@pytest.mark.skipif(BACKEND != "perf" or os.uname().release.startswith("4.18."),
                    reason="needs perf_event on another kernel, to stand in for el8's")
def test_the_state_that_is_d_elsewhere_is_a_sleep_on_el8():
    record("--off-cpu", WAITS, "vfork", 1, env=faking(FAKE_RELEASE="4.18.0-553.el8_10"))
    waiting = Profile.read().through("main", "await_child").where(
        lambda frames: "__schedule" in frames and "usleep" not in frames)
    assert waiting.through(SLEEPING).total > 10 * waiting.through(DISK).total


@pytest.mark.parametrize("flags", [None, "-O0"])
def test_a_process_that_deadlocked_before_the_recording(spawn, flags):
    program = build("waits", "waits.c", "gcc", flags, "-pthread") if flags else WAITS
    record("--off-cpu", "-p", deadlocked(spawn, program).pid, "-d", 1.5)
    profile, facts = Profile.read(), info()
    for name in ("one", "two"):
        assert profile.thread(name).percent("deadlock", "take_both", "take_lock") == 100
    assert profile.thread("waits").percent("main", "run_threads") == 100
    assert profile.percent(SLEEPING) == 100 and facts["truncated"] == 0
    assert profile.total == approx(3e6 * facts["duration_seconds"], rel=0.02)
    assert profile.where(lambda frames: any("futex_wait" in name for name in frames)).total


def test_a_killed_recorder_has_written_the_waits_that_never_ended(spawn):
    recorder = spawn(*RECORD, "--off-cpu", "-p", deadlocked(spawn).pid)
    wait_until(lambda: os.path.exists("ksampler.data") and info()["weight"] > 3e6)
    recorder.send_signal(signal.SIGKILL)
    recorder.wait()
    assert Profile.read().percent("take_both") == approx(66.7, abs=10)


def test_one_thread_alone_and_one_that_is_stopped(spawn):
    target = deadlocked(spawn)
    record("--wall", "-t", max(os.listdir(f"/proc/{target.pid}/task"), key=int), "-d", 1)
    assert len(Profile.read().threads) == 1

    spinner = spawn(SHAPES, "spin", 600)
    wait_until(lambda: run("ps", "-o", "times=", "-p", spinner.pid).stdout.strip() != "0")
    spinner.send_signal(signal.SIGSTOP)
    record("--off-cpu", "-p", spinner.pid, "-d", 1)
    assert Profile.read().percent("spin") > 95


@pytest.mark.parametrize("options", [
    ("-e", "sched:sched_switch"), ("-e", "context-switches", "-F", 199), ("-e", "cs", "-a"),
], ids=str)
def test_switches_add_up_at_any_rate(options):
    turns = truth_of(record(*options, WAITS, "pingpong", 3))["turns"]
    facts = info()
    # A guest's sample weighs up to a few hundred switches, chosen by chance.
    bouncing = Profile.read() if LACKS_CALL_STACKS else Profile.read().through("main", "bounce")
    assert bouncing.total == approx(2 * turns, rel=0.2)
    assert facts["samples"] < 3 * 2 * os.cpu_count() * facts["frequency"] + 2000
    assert (facts["backend"], facts["unit"], facts["lost"]) == (BACKEND, "events", 0)


@needs_call_stacks
def test_few_switches_are_all_there():
    record("-e", "sched:sched_switch", WORKLOADS / "chores", "naps", 60)
    assert Profile.read().through("usleep").total == approx(60, abs=15)


def test_the_picture_and_the_account_speak_of_time():
    closing = record("--off-cpu", "sleep", 0.5).stderr
    assert "of threads' time" in closing and "% sleeping" in closing
    picture = ksampler("flamegraph").stdout
    assert " microseconds, 100.00%)" in picture and "<title>[sleeping] (" in picture
