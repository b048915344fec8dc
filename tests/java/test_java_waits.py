"""Time off the CPU goes to the Java method that waits."""
import pytest
from jvms import JavaRecording
from support import GUEST_MODULE, record, wait_until

SECONDS = 8 if GUEST_MODULE else 1
WAITS = {"monitor": ("Shapes.enterMonitor",),
         "lock": ("Shapes.takeLock", "java/util/concurrent/locks/ReentrantLock.lock"),
         "native": ("Shapes.pause",),
         "input": ("Shapes.readInput", "java/io/BufferedInputStream.read")}


def attach(spawn, jdk, shape, *options):
    jvm = spawn(*jdk.java("Shapes", shape, 600))
    assert jvm.stdout.readline() == "ready\n"

    def all_wait():
        record("--off-cpu", "-p", jvm.pid, "-d", 0.1 * SECONDS)
        profile = JavaRecording().profile()
        return all(profile.through(frames[0]).total for frames in WAITS.values())

    wait_until(all_wait, 30 * SECONDS)
    record(*options, "-p", jvm.pid, "-d", SECONDS)
    return JavaRecording().profile()


@pytest.mark.parametrize("shape, mode", [("contended", "--off-cpu"), ("stuck", "--off-cpu"),
                                         ("stuck", "--wall")])
def test_a_wait_is_named(spawn, jdk, shape, mode):
    profile = attach(spawn, jdk, shape, mode)
    for thread, frames in WAITS.items():
        waiting = profile.thread(thread).through("call_stub", "java/lang/Thread.run")
        # A thread that has just got the lock may be kept from a CPU anywhere.
        least = 0.3 if shape == "contended" else 0.9
        assert waiting.through(*frames).total > least * 1e6 * SECONDS
        assert waiting.total > 0.8 * profile.thread(thread).total


def test_switches_have_java_frames(spawn, jdk):
    profile = attach(spawn, jdk, "contended", "-e", "sched:sched_switch")
    assert profile.thread("main").through("Shapes.main", "Shapes.waits", "Shapes.hold").total > 5
