"""Code that is freed, and whose place is taken, while it is being recorded.

KSAMPLER_CHURN_SECONDS asks for the long test, and sets its length.
"""
import os
import pathlib
import re
import signal
import time

import pytest
from churning import judge
from jvms import JavaRecording
from support import GUEST_MODULE, RECORD, truth_of, wait_for_recording

LONG_SECONDS = int(os.environ.get("KSAMPLER_CHURN_SECONDS", 0))
# A small cache is reused soon, and -Xbatch has each generation compiled before it ends.
FLAGS = ("-XX:ReservedCodeCacheSize=4m", "-Xmx64m", "-Xbatch")


def start(spawn, jdk, seconds, *flags, period=5):
    return spawn(*RECORD, "-F", 999, "--", *jdk.java(*FLAGS, *flags, "Churn", seconds, period))


def finish(recorder):
    recorder.stdout = recorder.communicate()[0]
    assert recorder.returncode == 0
    assert truth_of(recorder)["unloaded"] > 20
    impossible, counts = judge(JavaRecording())
    assert not impossible
    return counts


@pytest.mark.parametrize("flags", [(), ("-XX:-UsePerfData",)], ids=["counters", "no counters"])
def test_a_recorder_that_is_late_gives_no_stale_name(spawn, jdk, flags):
    recorder = start(spawn, jdk, 60 if GUEST_MODULE else 3, *flags, period=3)
    wait_for_recording()
    while recorder.poll() is None:
        recorder.send_signal(signal.SIGSTOP)
        time.sleep(0.25)
        recorder.send_signal(signal.SIGCONT)
        time.sleep(0.25)
    counts = finish(recorder)
    assert counts["named"] > 10 and counts["unnamed"] > 10


@pytest.mark.skipif(not LONG_SECONDS, reason="takes minutes: set KSAMPLER_CHURN_SECONDS")
def test_memory_levels_off(spawn, jdk):
    recorder, peaks = start(spawn, jdk, LONG_SECONDS, period=20), []
    for _ in range(9):
        time.sleep(LONG_SECONDS / 10)
        status = pathlib.Path(f"/proc/{recorder.pid}/status").read_text()
        peaks.append(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024)
    counts = finish(recorder)
    print(jdk, recorder.stdout.strip(), dict(counts), "peak MiB at each tenth:", peaks)
    assert counts["named"] > counts["unnamed"]
    assert peaks[-1] < min(1.25 * peaks[4], 64)
