"""The cost of starting stat, beside perf's."""
from bench_common import KSAMPLER, Row, run, seconds_of


def measure() -> list[Row]:
    own = seconds_of(lambda: run(KSAMPLER, "stat", "true"), 51)
    peer = seconds_of(lambda: run("perf", "stat", "true"), 51)
    return [Row("stat true", f"{own * 1000:.1f} ms ({own / peer:.2f}x)", f"{peer * 1000:.1f} ms",
                "at most 1x", own <= peer)]
