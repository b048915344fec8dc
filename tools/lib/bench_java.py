"""What walking Java stacks costs, on javac: beside the same sampling with the walking off."""
import pathlib
import statistics
import subprocess
import time
import zipfile

from bench_common import KSAMPLER, ROOT, WORKLOADS, Row, facts_of, run

SOURCES = "usr/lib/jvm/openjdk-17/lib/src.zip"
MODULE = "java.logging"
WARMING_SECONDS, SECONDS, ROUNDS, LONG_SECONDS = 60, 10, 6, 60


def prepare() -> None:
    run("bash", "-ec", 'cd "$1"; for part in packages kernels jdks; do . tools/lib/$part.sh; done; '
        'need_default_jdk; make -s java-workloads; refresh_apt; unpack "$2" openjdk-17-source',
        "bench", str(ROOT), str(pathlib.Path.cwd()))
    with zipfile.ZipFile(SOURCES) as sources:
        sources.extractall(members=[name for name in sources.namelist()
                                    if name.startswith(f"{MODULE}/") and "module-info" not in name])


def record(pid: int, seconds: int, walking: str) -> None:
    run("env", f"KSAMPLER_JAVA={walking}", KSAMPLER, "record", "-F", "999", "-p", str(pid),
        "-d", str(seconds))


def cpu_time_of_a_round(pid: int, walking: str) -> float:
    """In the compiling thread, which pays for the interrupts and for whatever reading it costs."""
    start = time.monotonic_ns()
    record(pid, SECONDS, walking)
    rounds = [line.split() for line in pathlib.Path("rounds").read_text().splitlines()]
    return statistics.mean([int(spent) for end, spent in rounds if int(end) > start][1:])


def warm_cost(pid: int, walking: str) -> float:
    """Of the recorder, per second sampled. A short recording takes away what starting costs."""
    spent = []
    for seconds in (LONG_SECONDS // 2, LONG_SECONDS):
        record(pid, seconds, walking)
        facts = facts_of()
        spent.append((facts["recorder_cpu_seconds"], facts["samples"] / 999))
    return float((spent[1][0] - spent[0][0]) / (spent[1][1] - spent[0][1]))


def measure_on(pid: int) -> list[Row]:
    ratios = []
    for turn in range(ROUNDS):
        times = {walking: cpu_time_of_a_round(pid, walking)
                 for walking in (("on", "off") if turn % 2 else ("off", "on"))}
        ratios.append(times["off"] / times["on"])
    ratio, noise = statistics.mean(ratios), 2 * statistics.stdev(ratios) / ROUNDS ** 0.5
    unwalked, cost = warm_cost(pid, "off"), warm_cost(pid, "on")
    facts = facts_of()
    whole = 1 - facts["truncated"] / facts["samples"]
    return [
        Row("throughput, to walking off", f"{ratio:.3f} ± {noise:.3f}", "", "1, within noise",
            ratio + noise >= 1),
        Row("recorder, for each busy CPU", f"{cost:.1%} ({unwalked:.1%} off)", "", "under 3%",
            cost < 0.03),
        Row("whole stacks", f"{whole:.1%}", "", "at least 97%", whole >= 0.97),
    ]


def measure() -> list[Row]:
    prepare()
    command = ["java", "-cp", str(WORKLOADS / "java"), "Compile", "3600", MODULE,
               "--patch-module", f"{MODULE}={MODULE}", "-nowarn", "-proc:none"]
    with open("rounds", "w", encoding="utf-8") as rounds, \
            subprocess.Popen(command, stdout=rounds) as jvm:
        try:
            time.sleep(WARMING_SECONDS)
            return measure_on(jvm.pid)
        finally:
            jvm.kill()
