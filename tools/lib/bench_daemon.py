"""What the daemon costs on the mixed job, and how fast five minutes come out of a week's folder."""
import datetime
import os
import pathlib
import re
import subprocess
import time

from bench_common import KSAMPLER, Row, cost_of, facts_of, run
from bench_mixed import MIXED

SECONDS, FREQUENCY, WEEK = 290, 49, 7 * 24 * 60


def usage_of(pid: int) -> tuple[float, int]:
    """The CPU time and the peak memory of the daemon and its helpers."""
    family = [str(pid), *pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    seconds, memory = 0.0, 0
    for member in family:
        seconds += int(pathlib.Path(f"/proc/{member}/schedstat").read_text().split()[0]) / 1e9
        status = pathlib.Path(f"/proc/{member}/status").read_text()
        memory += 1024 * int(re.findall(r"VmHWM:\s+(\d+)", status)[0])
    return seconds, memory


def make_week(minutes: list[pathlib.Path]) -> None:
    """The real files come last, and the week before them has links under other names."""
    start = datetime.datetime.strptime(minutes[0].name[9:24], "%Y%m%dT%H%M%S")
    for number in range(1, WEEK):
        stamp = start - datetime.timedelta(minutes=WEEK - number)
        os.link(minutes[1],
                f"store/ksampler-{stamp:%Y%m%dT%H%M%S}.000Z-{number}-{number}-60000ms.data")


def measure() -> list[Row]:
    with subprocess.Popen([KSAMPLER, "daemon", "--config", "/dev/null", "--dir", "store"],
                          stderr=subprocess.DEVNULL) as daemon:
        run(MIXED, "10")
        before, start = usage_of(daemon.pid)[0], time.monotonic()
        run(MIXED, str(SECONDS))
        seconds, memory = usage_of(daemon.pid)
        share = (seconds - before) / (time.monotonic() - start) / len(os.sched_getaffinity(0))
        daemon.terminate()
    facts = facts_of("store")
    files = sorted(pathlib.Path("store").glob("*.data"))
    hourly = sum(path.stat().st_size for path in files) / (facts["weight"] / FREQUENCY / 3600)
    run(KSAMPLER, "export", str(files[1]), "-o", "minute.pb.gz")
    pprof = os.path.getsize("minute.pb.gz") / (facts_of(str(files[1]))["weight"] / FREQUENCY / 3600)
    make_week(files)
    drawing = cost_of(KSAMPLER, "flamegraph", "store", "--since", "-5m", repeats=3)
    return [
        Row("share of the host's CPU", f"{share:.2%}", "", "under 0.5%", share < 0.005),
        Row("peak memory", f"{memory / 1e6:.0f} MB", "", "under 100 MB", memory < 100e6),
        Row("disk, for a busy CPU's hour", f"{hourly / 1e6:.1f} MB", "", "under 10 MB",
            hourly < 10e6),
        Row("  the same as pprof", f"{pprof / 1e6:.1f} MB"),
        Row("five minutes of a week, drawn", f"{drawing.seconds:.2f} s", "", "under 1 s",
            drawing.seconds < 1),
    ]
