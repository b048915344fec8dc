"""The mixed job, from start to SVG, beside perf's DWARF mode."""
import dataclasses
import os
import re
import time
from typing import Sequence

from bench_common import KSAMPLER, MIB, ROOT, Row, facts_of, run, seconds_of

MIXED = str(ROOT / "tests/workloads/mixed")
SECONDS = 10
# perf prints a stack that reached its root with one of these as its last frame.
PERF_ROOT = re.compile(r" (_start|_dl_start_user|_?_?clone3?|ret_from_fork\w*|\w*startup_64\w*) ")


@dataclasses.dataclass
class Run:
    samples: int
    whole_percent: float
    lost: int
    file_bytes: int
    seconds_to_svg: float
    peak_bytes: int = 0
    cpu_seconds: float = 0


def measure_ksampler(seconds: int) -> Run:
    """The time to the SVG runs from the job's last act: it sets a file's time."""
    run(KSAMPLER, "record", "-F", "999", "-o", "out.svg", "--",
        "sh", "-c", '"$0" "$1"; exec touch ended', MIXED, str(seconds))
    to_svg = time.time() - os.path.getmtime("ended")
    facts = facts_of("out.data")
    return Run(facts["samples"], 100 - 100 * facts["truncated"] / facts["samples"], facts["lost"],
               os.path.getsize("out.data"), to_svg, facts["recorder_peak_bytes"],
               facts["recorder_cpu_seconds"])


def is_whole(stack: Sequence[str]) -> bool:
    """A stripped program's _start has no name, so it is known by the function that it calls."""
    frames = [frame for frame in stack[1:] if "ffffffffffffffff" not in frame]
    return bool(frames) and bool(
        PERF_ROOT.search(frames[-1]) or "/ld-linux" in frames[-1]
        or any("__libc_start_" in frame for frame in frames[-2:])
        or all("kernel.kallsyms" in frame for frame in frames))


def measure_perf(seconds: int, flamegraph: str) -> Run:
    run("perf", "record", "-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf", "-N",
        "-o", "perf.data", "--", "sh", "-c", '"$0" "$1"; exec touch ended', MIXED, str(seconds))
    rest = '| "$0"/stackcollapse-perf.pl | "$0"/flamegraph.pl' if flamegraph else ""
    run("bash", "-o", "pipefail", "-c", f"perf script --no-inline {rest} >perf.out", flamegraph)
    to_svg = time.time() - os.path.getmtime("ended")
    text = run("perf", "script", "-i", "perf.data", "--no-inline", "--show-lost-events",
               "-F", "comm,ip,sym,dso")
    lost = sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", text)))
    stacks = [block.splitlines() for block in text.strip().split("\n\n")]
    return Run(len(stacks), 100 * sum(map(is_whole, stacks)) / len(stacks), lost,
               os.path.getsize("perf.data"), to_svg)


def measure(flamegraph: str) -> list[Row]:
    run(MIXED, "2")
    ours = measure_ksampler(SECONDS)
    peer = measure_perf(SECONDS, flamegraph)
    long = measure_ksampler(10 * SECONDS)
    own_start = seconds_of(lambda: run(KSAMPLER, "record", "true"), 5)
    peer_start = seconds_of(lambda: run("perf", "record", "-o", "perf.data", "-N", "-g", "true"), 5)
    size_ratio = peer.file_bytes / ours.file_bytes
    growth = long.peak_bytes / ours.peak_bytes
    return [
        Row("samples", f"{ours.samples:,}", f"{peer.samples:,}"),
        Row("stacks that reach their root", f"{ours.whole_percent:.1f}%",
            f"{peer.whole_percent:.1f}%", "at least 99%", ours.whole_percent >= 99),
        Row("samples lost", f"{ours.lost + long.lost}", f"{peer.lost}", "0",
            not ours.lost + long.lost),
        Row("file", f"{ours.file_bytes / MIB:.2f} MiB (1/{size_ratio:.0f})",
            f"{peer.file_bytes / MIB:.0f} MiB", "under 1/100", size_ratio > 100),
        Row("from the end to the SVG",
            f"{ours.seconds_to_svg:.2f} s (1/{peer.seconds_to_svg / ours.seconds_to_svg:.0f})",
            f"{peer.seconds_to_svg:.2f} s" + ("" if flamegraph else " to text"), "within 0.2 s",
            ours.seconds_to_svg <= 0.2),
        Row("recorder's CPU time", f"{ours.cpu_seconds:.2f} s"),
        Row("recorder's peak memory", f"{ours.peak_bytes / MIB:.1f} MiB", "", "under 100 MB",
            ours.peak_bytes < 100e6),
        Row("  at ten times the duration", f"{long.peak_bytes / MIB:.1f} MiB ({growth:.2f}x)", "",
            "at most 1.25x", growth <= 1.25),
        Row("record true", f"{own_start:.2f} s (1/{peer_start / own_start:.0f})",
            f"{peer_start:.2f} s"),
    ]
