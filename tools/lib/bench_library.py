"""The in-process library beside gperftools' own. Instructions are counted in a guest."""
import json
import os
import statistics
import subprocess
import sys
import tempfile

from bench_common import ROOT, WORKLOADS, Row, need_debian_packages, run

LIBRARIES = {"own": str(ROOT / "build/lib/libksampler-profiler.so"), "peer": "libprofiler.so.0"}
FIXED_WORK = str(ROOT / "build/workloads/fixed_work")
PYTHON_JOB = """
import json, re, time, zlib
start = time.monotonic_ns()
for turn in range(150):
    text = json.dumps([{"key%d" % i: [i, str(i), i / 7]} for i in range(500)])
    re.findall(r"[a-z]+\\d", zlib.decompress(zlib.compress(text.encode())).decode())
    sorted(json.loads(text), key=str)
print(time.monotonic_ns() - start)
"""
JOBS = {
    "5 frames": (FIXED_WORK, "300000000", "1"),
    "31 frames": (FIXED_WORK, "300000000", "27"),
    "python3": ("/usr/bin/python3", "-Sc", PYTHON_JOB),
}


def under(library: str, command: tuple[str, ...], **variables: str) -> tuple[str, int]:
    """The command's output, and the number of samples."""
    result = subprocess.run(command, capture_output=True, text=True, check=True,
                            env={"LD_PRELOAD": library, "PYTHONHASHSEED": "0", **variables})
    counts = result.stderr.partition("interrupts/evictions/bytes = ")[2]
    return result.stdout, int(counts.split("/")[0] or 0)


def start_and_exit(library: str) -> float:
    """By CPU time, since the guest's clock leaps while it waits for the host's files."""
    times: list[float] = []
    for _ in range(9):
        usage = os.wait4(os.posix_spawn("/bin/true", ["true"], {"LD_PRELOAD": library}), 0)[2]
        times.append(1e9 * (usage.ru_utime + usage.ru_stime))
    return statistics.median(times)


def count_instructions() -> dict[str, dict[str, float]]:
    """A guest's nanosecond is an instruction. At 100 Hz each sample is one signal, in both."""
    bare = start_and_exit("")
    counts = {"when off": {who: start_and_exit(path) - bare for who, path in LIBRARIES.items()}}
    for job, command in JOBS.items():
        alone = min(int(under("", command)[0]) for _ in range(2))
        counts[job] = {}
        for who, path in LIBRARIES.items():
            runs = [under(path, command, CPUPROFILE="cost.prof") for _ in range(2)]
            counts[job][who] = min((int(output) - alone) / samples for output, samples in runs)
    return counts


def deep_stack(library: str) -> tuple[float, float]:
    """Samples over what the CPU time calls for, and the share under main, as pprof has them."""
    split = str(WORKLOADS / "split")
    output, _ = under(library, (split, "3", "500", "512"), CPUPROFILE="deep.prof",
                      CPUPROFILE_FREQUENCY="999")
    total, *lines = map(str.split, run("google-pprof", "--text", split, "deep.prof").splitlines())
    samples = int(total[1])
    return (samples / 999 / float(output.split()[-1]),
            sum(int(line[3]) for line in lines if line[5] == "main") / samples)


def measure() -> list[Row]:
    need_debian_packages("google-perftools libgoogle-perftools-dev")
    run("gcc", "-O2", "-o", FIXED_WORK, str(ROOT / "tests/library/programs/fixed_work.c"))
    (seen, whole), (peer_seen, peer_whole) = map(deep_stack, LIBRARIES.values())
    rows = [
        Row("samples / CPU time, at 999 Hz", f"{seen:.1%}", f"gperftools {peer_seen:.1%}",
            "within 4%", abs(seen - 1) <= 0.04),
        Row("under main, 500 frames deep", f"{whole:.1%}", f"gperftools {peer_whole:.1%}",
            "at least 98%", whole >= 0.98),
    ]
    counts = json.loads(run(str(ROOT / "tools/vm"), "--icount", "--", "/usr/bin/python3", "-B",
                            os.path.abspath(__file__)))
    for job, count in counts.items():
        name = f"instructions {job}" if job == "when off" else f"instructions a sample, {job}"
        own, peer = count["own"], count["peer"]
        rows.append(Row(name, f"{own:,.0f} ({own / peer:.2f}x)", f"gperftools {peer:,.0f} ",
                        "at most 1x", own <= peer))
    return rows


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        os.chdir(folder)
        json.dump(count_instructions(), sys.stdout)
