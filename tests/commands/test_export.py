"""pprof in both directions, checked with Go's own tools; and speedscope."""
import gzip
import json
import os
import re

import known_profile
import pytest
import variants
from known_profile import SERVICES, WEB, Sample, report, shares
from support import ROOT, ksampler, run


def pprof(*arguments):
    return run("go", "tool", "pprof", "-symbolize=none", *arguments,
               env={**os.environ, "GOCACHE": str(ROOT / "build/go")}).stdout


def pprofs_shares(path, *options):
    text = pprof("-top", "-nodefraction=0", "-nodecount=1000", *options, path)
    row = r"(?m)^ *(\d+)B? +\S+% +\S+% +(\d+)B? +\S+% +(.*?)(?: \(\S*inline\))?$"
    return {name: (int(total), int(own)) for own, total, name in re.findall(row, text)}


def test_go_reads_what_is_exported():
    known_profile.write("ksampler.data", SERVICES + [
        Sample(10, WEB, 0, ["main@web", "Map<int>::at@web@1", "@libz.so"], 3, cut=1)])
    ksampler("export", "-o", "cpu.pb.gz")
    assert pprofs_shares("cpu.pb.gz", "-sample_index=samples") == shares("symbol")
    assert "Total samples = 10030ms" in pprof("-top", "cpu.pb.gz")
    assert re.search(r"450.0 \(44.87%\): worker 1", pprof("-tags", "-sample_index=0", "cpu.pb.gz"))
    assert ksampler("collapse", "--all", "--tid", "cpu.pb.gz").stdout == \
        ksampler("collapse", "--all", "--tid").stdout


def test_waiting_time_keeps_its_unit():
    known_profile.write("ksampler.data", [Sample(0, WEB, 0, "main@web", 2500000, wait=1)],
                        event="off-cpu", unit="microseconds")
    ksampler("export", "-o", "waits.pb.gz")
    assert re.search(r"2.50s +100% .*\[sleeping\]", pprof("-top", "waits.pb.gz"))
    assert report("waits.pb.gz")["unit"] == "microseconds"


def test_what_go_writes_reads_as_go_reads_it():
    run(variants.build("own_profile", "variants/own_profile.go", "go", "build"))
    assert shares("symbol", "cpu.pprof") == pprofs_shares("cpu.pprof", "-sample_index=samples")
    assert shares("symbol", "cpu.pprof")["main.step"][1] > 5
    assert shares("symbol", "heap.pprof") == pprofs_shares("heap.pprof", "-unit=B")
    assert shares("symbol", "--event-filter", "alloc_objects", "heap.pprof") == \
        pprofs_shares("heap.pprof", "-sample_index=alloc_objects")
    assert " bytes, 100.00%)" in ksampler("flamegraph", "heap.pprof").stdout
    assert "inuse_space" in ksampler("report", "--event-filter", "x", "heap.pprof", status=1).stderr


def test_a_cut_profile_is_refused(folder):
    known_profile.write("ksampler.data", SERVICES)
    whole = gzip.decompress(ksampler("export", encoding=None).stdout)
    (folder / "cut").write_bytes(whole[:-3])
    assert "pprof profile, but cut" in ksampler("report", "cut", status=1).stderr


def test_speedscope_has_each_threads_samples_in_order():
    known_profile.write("ksampler.data", SERVICES)
    ksampler("export", "-o", "out.json")
    with open("out.json") as file:
        exported = json.load(file)
    names = [frame["name"] for frame in exported["shared"]["frames"]]
    assert [(each["name"], each["unit"], each["endValue"]) for each in exported["profiles"]] == [
        ("web 10", "milliseconds", 5000), ("worker 1 11", "milliseconds", 4500),
        ("store 20", "milliseconds", 500)]
    web = exported["profiles"][0]
    assert web["type"] == "sampled" and web["weights"] == [pytest.approx(10)] * 500
    assert [[names[frame] for frame in stack] for stack in web["samples"]] == [
        ["web", *(frame.split("@")[0] for frame in sample.frames.split())]
        for sample in SERVICES if sample.thread == WEB]
    assert "no format 'xml'" in ksampler("export", "-f", "xml", status=2).stderr
