"""The module's whole cost beside perf's, in guests: instructions, and timer interrupts."""
import functools
import json
import re
import sys
from typing import Any, Callable

from bench_common import KSAMPLER, ROOT, WORKLOADS, Row, facts_of, run

FREQUENCY = 9999
MILLIONS = "300"
WITH_WARMING = 1.25
RECORD = (KSAMPLER, "record", "-q", "--backend", "module")
PERF = ("perf", "record", "-q", "-N", "-B", "-o", "perf.data", "-e", "cpu-clock")
BLIPS = str(WORKLOADS / "blips")


@functools.cache
def nanoseconds_of(*command: str) -> int:
    return int(run(*command, MILLIONS).split()[-1])


def weight_where(wanted: str, *options: str) -> int:
    lines = run(KSAMPLER, "collapse", *options).splitlines()
    return sum(int(line.split()[-1]) for line in lines if re.search(wanted, line))


def count_instructions() -> dict[str, float]:
    """With one CPU, all that the recorder does delays the work too."""
    def each_sample(program: str, shape: str, *before: str) -> float:
        job = (str(WORKLOADS / program), shape)
        alone, taken = nanoseconds_of(*job), nanoseconds_of(*before, "-F", str(FREQUENCY), *job)
        recording = "ksampler.data" if KSAMPLER in before else "perf.data"
        samples = facts_of(recording)["samples"]
        whole = weight_where(r";main(;descend){23}[; ]", recording)
        if not 0.99 * WITH_WARMING * alone * FREQUENCY / 1e9 < whole <= samples:
            sys.exit(f"bench: {recording} has {whole} whole stacks: {facts_of(recording)}")
        return (taken - alone) / (whole / WITH_WARMING)

    figures = {"perf": each_sample("fixed-fp", "steady", *PERF, "-g")}
    for mode, program in ("fp", "fixed-fp"), ("dwarf", "fixed"):
        for shape in "varied", "steady":
            figures[f"{mode} {shape}"] = each_sample(program, shape, *RECORD, "--max-overhead",
                                                     "100", "--call-graph", mode)
        figures[f"{mode} handler"] = facts_of()["mean_interrupt_ns"]
    return figures


def count_interrupts() -> dict[str, list[float]]:
    """Each CPU's timer interrupts in a second, beyond those that it has with no profiler."""
    @functools.cache
    def rates(command: str, *before: str) -> list[float]:
        script = f"sleep 5; grep LOC /proc/interrupts; {command}; grep LOC /proc/interrupts"
        text = run("taskset", "-c", "0", *before, "sh", "-c", script)
        first, last = (map(int, re.findall(r"\d+", line)) for line in text.splitlines())
        return [(after - start) / 20 for start, after in zip(first, last)]

    def extra(command: str, *before: str) -> list[float]:
        return [rate - alone for rate, alone in zip(rates(command, *before), rates(command))]

    # An emulated sample is slow, and the budget would lower the rate.
    record = (*RECORD, "--max-overhead", "100")
    return {"idle": extra("sleep 20", *record, "-a", "-F", "999", "--"),
            "target": extra(f"{BLIPS} task 2000 >/dev/null", *record, "-F", "999", "--"),
            "tick": extra("sleep 20", *record, "-a", "--tick", "--"),
            "perf": extra("sleep 20", *PERF, "-a", "-g", "-F", "999", "--")}


def weigh_rare_work() -> dict[str, float]:
    figures = {}
    for name, options in ("target", ()), ("host", ("-a",)):
        truth = float(run(*RECORD, *options, "-F", "999", BLIPS, "task", "40000").split()[1])
        figures[name] = weight_where(";blip[; ]") / 999 / truth
    run("busybox", "ip", "link", "set", "lo", "up")
    for name, recorder, output in ("softirq", RECORD, "ksampler.data"), ("perf", PERF, "perf.data"):
        # At 999 Hz, perf's fixed period would keep step with the kernel's timers.
        run(*recorder, "-a", "-g", "-F", "919", "--", BLIPS, "softirq", "60")
        figures[name] = weight_where("^swapper;.*softirq", output) / 919
    return figures


IN_GUEST: dict[str, Callable[[], object]] = {
    job.__name__: job for job in (count_instructions, count_interrupts, weigh_rare_work)}


def in_guest(job: Callable[[], object], machine: str = "--icount") -> dict[str, Any]:
    return dict(json.loads(run(str(ROOT / "tools/vm"), "--kernel", "6.1", machine, "--",
                               sys.executable, "-B", __file__, job.__name__)))


def ratio_row(name: str, own: float, peer: float, most: float) -> Row:
    return Row(name, f"{own:,.0f} ({own / peer:.2f}x)", f"{peer:,.0f}", f"at most {most}x",
               own <= most * peer)


def measure_instructions() -> list[Row]:
    found = in_guest(count_instructions)
    return [row for mode, most in (("fp", 0.6), ("dwarf", 1.0)) for row in (
        ratio_row(f"--call-graph {mode}", found[f"{mode} steady"], found["perf"], most),
        Row("  in the module's handler", f"{found[f'{mode} handler']:,}"),
        Row("  if the innermost calls vary", f"{found[f'{mode} varied']:,.0f}"))]


def measure_parking() -> list[Row]:
    """In real time, emulation makes an idle CPU's softirqs so slow that its timer seldom rests."""
    one, two = in_guest(count_interrupts), in_guest(count_interrupts, "--parallel")
    rare = in_guest(weigh_rare_work)
    return [
        ratio_row("interrupts a second, on an idle host", one["idle"][0], one["perf"][0], 0.1),
        ratio_row("  with --tick", one["tick"][0], one["perf"][0], 0.1),
        ratio_row("  on a CPU without the target", two["target"][1], two["perf"][1], 0.1),
        Row("  idle, at the emulator's speed", f"{sum(two['idle']) / 2:,.0f}",
            f"{sum(two['perf']) / 2:,.0f}"),
        *(Row(f"50 us in 10 ms, as {what}", f"{rare[name]:.3f} of the truth", "", "within 10%",
              abs(rare[name] - 1) <= 0.1)
          for name, what in (("target", "the target"), ("host", "part of -a"))),
        Row("softirqs on an idle CPU, in 60 s", f"{rare['softirq']:.2f} s", f"{rare['perf']:.2f} s",
            "within 15%", abs(rare["softirq"] / rare["perf"] - 1) <= 0.15)]


if __name__ == "__main__":
    print(json.dumps(IN_GUEST[sys.argv[1]]()))
