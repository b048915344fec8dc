"""How soon record -a starts on a host that already runs 2,000 processes and 10,000 threads."""
import statistics
import subprocess
import time

from bench_common import KSAMPLER, MIB, WORKLOADS, Row, facts_of, run

PROCESSES, THREADS_EACH = 2000, 5


def seconds_to_start(*recorder: str) -> float:
    """Both recorders start their command once they are sampling."""
    times = []
    for _ in range(3):
        start = time.time()
        times.append(float(run(*recorder, "-a", "--", "sh", "-c", "date +%s.%N; sleep 3")) - start)
    return statistics.median(times)


def measure() -> list[Row]:
    with subprocess.Popen([WORKLOADS / "crowd", str(PROCESSES), str(THREADS_EACH)],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as crowd:
        assert crowd.stdout and crowd.stdout.readline()
        own = seconds_to_start(KSAMPLER, "record")
        peer = seconds_to_start("perf", "record", "-o", "perf.data", "-N", "-e", "cpu-clock", "-g")
    peak = facts_of()["recorder_peak_bytes"]
    return [
        Row("until sampling starts", f"{own:.2f} s ({own / peer:.2f}x)", f"{peer:.2f} s",
            "within 1 s", own <= 1),
        Row("recorder's peak memory", f"{peak / MIB:.1f} MiB", "", "under 200 MB", peak < 200e6),
    ]
