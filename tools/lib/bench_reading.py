"""Reading perf's files: report beside perf report, and text beside the Perl scripts and inferno."""
import os
import shutil
from typing import Optional

from bench_common import KSAMPLER, MIB, Row, cost_of, run
from bench_mixed import MIXED

TEXT_BYTES = 200_000_000


def measure_report() -> list[Row]:
    run("perf", "record", "-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf", "-N",
        "-o", "perf.data", MIXED, "10")
    own = cost_of(KSAMPLER, "report", "--stdio", "-g", "-i", "perf.data", repeats=3)
    peer = cost_of("perf", "report", "--stdio", "--no-inline", "-i", "perf.data", repeats=3)
    speed, memory = peer.seconds / own.seconds, own.peak_bytes / peer.peak_bytes
    return [
        Row("report -g on perf.data", f"{own.seconds:.2f} s ({speed:.1f}x)",
            f"{peer.seconds:.2f} s", "5 times as fast", speed >= 5),
        Row("  peak memory", f"{own.peak_bytes / MIB:.0f} MiB ({memory:.2f}x)",
            f"{peer.peak_bytes / MIB:.0f} MiB", "at most 0.25x", memory <= 0.25),
    ]


def make_text() -> None:
    """No sample is repeated to reach the size, since that would flatter a cache."""
    run(KSAMPLER, "record", "-F", "4999", MIXED, "15")
    run(KSAMPLER, "script", "-o", "stacks.txt")
    with open("stacks.txt", "rb+") as text:
        text.truncate(text.read(TEXT_BYTES).rindex(b"\n\n") + 2)


def compare(name: str, own: float, peer: Optional[str], path: str, times: float) -> list[Row]:
    if not peer:
        return []
    seconds = cost_of(peer, path, repeats=3 if times == 1 else 1).seconds
    return [Row(f"{name}, {os.path.basename(peer)[:22]}", f"{own:.2f} s ({seconds / own:.1f}x)",
                f"{seconds:.2f} s", f"{times} times as fast" if times > 1 else "faster",
                seconds >= times * own)]


def measure(flamegraph: str) -> list[Row]:
    rows = measure_report()
    make_text()
    run(KSAMPLER, "collapse", "stacks.txt", "-o", "stacks.folded")
    folding = cost_of(KSAMPLER, "collapse", "stacks.txt", repeats=3).seconds
    drawing = cost_of(KSAMPLER, "flamegraph", "stacks.folded", repeats=3).seconds
    return [
        *rows,
        Row("text, and folded", " and ".join(f"{os.path.getsize(path) / 1e6:.0f} MB"
                                             for path in ("stacks.txt", "stacks.folded"))),
        *compare("fold", folding, flamegraph and f"{flamegraph}/stackcollapse-perf.pl",
                 "stacks.txt", 20),
        *compare("draw", drawing, flamegraph and f"{flamegraph}/flamegraph.pl",
                 "stacks.folded", 10),
        *compare("fold", folding, shutil.which("inferno-collapse-perf"), "stacks.txt", 1),
        *compare("draw", drawing, shutil.which("inferno-flamegraph"), "stacks.folded", 1),
    ]
