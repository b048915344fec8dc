"""symbolize --inline beside perf script, on a C++ program with 100 MB of DWARF."""
import ctypes
import math
import os
import re
import statistics

from bench_common import KSAMPLER, ROOT, Row, facts_of, run

SOURCE = str(ROOT / "tests/workloads/variants/unit.cc")
DWARF_BYTES = 100e6
PR_SET_CHILD_SUBREAPER = 36


def dwarf_bytes(file: str) -> int:
    """Without the strings, which the linker merges."""
    sizes = re.findall(r"^\.debug_(?!str|line_str)\w+ +(\d+)", run("size", "-A", file), re.M)
    return sum(map(int, sizes))


def build_program() -> None:
    """One unit is compiled once and linked many times. Each copy has its own code and DWARF."""
    compiler = ("g++", "-O2", "-g")
    run(*compiler, "-c", SOURCE, "-o", "unit.o")
    copies = math.ceil(DWARF_BYTES / dwarf_bytes("unit.o"))
    run(*compiler, "-DMAIN", "-Wl,--build-id", SOURCE, *["unit.o"] * copies, "-o", "program")


def cpu_seconds_of(*command: str) -> tuple[float, str]:
    """Returns the output too. perf leaves its addr2line processes behind, so they are adopted."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    before = os.times()
    output = run("env", "DEBUGINFOD_URLS=", *command)
    try:
        while True:
            os.wait()
    except ChildProcessError:
        after = os.times()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
    return (after.children_user + after.children_system
            - before.children_user - before.children_system), output


def measure() -> list[Row]:
    """perf shows inlined calls only in DWARF mode. What it takes without them is subtracted."""
    build_program()
    run(KSAMPLER, "record", "-F", "999", "./program")
    run("perf", "record", "-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf", "-N",
        "-o", "perf.data", "./program")
    own = statistics.median(
        cpu_seconds_of(KSAMPLER, "symbolize", "--inline", "-o", "named.data")[0] for _ in range(3))
    peer, text = cpu_seconds_of("perf", "script", "-i", "perf.data")
    peer -= cpu_seconds_of("perf", "script", "--no-inline", "-i", "perf.data")[0]

    def frames(recording: str) -> int:
        lines = run(KSAMPLER, "collapse", recording).splitlines()
        return sum(line.count(";") * int(line.rpartition(" ")[2]) for line in lines)

    inlined, peer_inlined = frames("named.data") - frames("ksampler.data"), text.count("(inlined)")
    return [
        Row("DWARF", f"{dwarf_bytes('program') / 1e6:.0f} MB"),
        Row("samples", f"{facts_of()['samples']:,}", f"{text.count('cpu-clock'):,}"),
        Row("inlined frames added", f"{inlined:,}", f"{peer_inlined:,}", "at least half of perf's",
            2 * inlined >= peer_inlined > 0),
        Row("CPU time for them", f"{own:.2f} s (1/{peer / own:.0f})", f"{peer:.2f} s",
            "at most 1/10", peer >= 10 * own),
    ]
