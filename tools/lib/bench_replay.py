"""One recorder, taking the mixed job's samples from the rings of a host with 256 busy CPUs."""
from bench_common import ROOT, Row, run

COPIES = 128
LEAST_RATE = 300_000


def measure() -> list[Row]:
    run("make", "-s", "-C", str(ROOT), "build/tests/replay")
    first, *lines = run(str(ROOT / "build/tests/replay"), str(COPIES),
                        str(ROOT / "tests/workloads/mixed"), "10").splitlines()
    (_, _, _, cold), (_, samples, truncated, seconds) = (map(float, line.split()) for line in lines)
    whole = 100 * (samples - truncated) / (COPIES * int(first))
    return [
        Row("samples kept, with whole stacks", f"{whole:.1f}%", "", "at least 99%", whole >= 99),
        Row("samples a second", f"{samples / seconds:,.0f}", "", f"{LEAST_RATE:,}",
            samples / seconds >= LEAST_RATE),
        Row("  in one copy, with all files unread", f"{int(first) / cold:,.0f}"),
        Row("256 CPUs at 999 Hz take", f"{256 * 999 * seconds / samples:.0%} of one CPU"),
    ]
