"""Runs stat, ksampler's or perf's, and reads both with one parser of perf's -x columns."""
import collections
import json
import shutil

import pytest
from support import KSAMPLER, WORKLOADS, ksampler, run

CHORES, NOPERF = WORKLOADS / "chores", WORKLOADS / "noperf"
NOT_SUPPORTED, NOT_COUNTED = "<not supported>", "<not counted>"
Row = collections.namedtuple(
    "Row", "time cpu value unit event cgroup variance run_time percent metric metric_unit")

needs_perf = pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")


def parse_row(line, arguments):
    fields = iter(line.split(";"))
    row = Row(
        float(next(fields)) if "-I" in arguments else None,
        int(next(fields).removeprefix("CPU")) if "-A" in arguments else None,
        text if (text := next(fields)) in (NOT_SUPPORTED, NOT_COUNTED) else float(text),
        next(fields), next(fields),
        next(fields) if "-G" in arguments else None,
        float(next(fields).removesuffix("%")) if "-r" in arguments else None,
        int(next(fields)), float(next(fields)),
        float(text) if (text := next(fields)) else None, next(fields))
    assert not list(fields), line
    return row


def parse(text, arguments=()):
    """A row with no event only carries one more of perf's ratios."""
    return [parse_row(line, arguments) for line in text.splitlines() if ";;;;" not in line]


def rows(*arguments, tool=(KSAMPLER,), **options):
    return parse(run(*tool, "stat", "-x;", *arguments, **options).stderr, arguments)


def counts(*arguments, **options):
    return {row.event: row for row in rows(*arguments, **options)}


def values(*arguments, **options):
    return {row.event: row.value for row in rows(*arguments, **options)}


def table(*arguments, **options):
    return ksampler("stat", *arguments, **options).stderr


def listed(*words, tool=KSAMPLER, **options):
    text = run(tool, "list", "--json", *words, **options).stdout
    return {entry["name"]: entry for entry in json.loads(text)}


def checks(*tool, **options):
    text = run(*(tool or [KSAMPLER]), "doctor", "--json", **options).stdout
    return {check["name"]: check for check in json.loads(text)["checks"]}
