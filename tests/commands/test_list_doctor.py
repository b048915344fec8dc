"""list and doctor on this host. tests/guest has what takes changed settings."""
import json
import os
import re
import shutil

from counts import NOPERF, NOT_SUPPORTED, checks, listed, values
from support import KSAMPLER, ksampler, needs_root, run


@needs_root
def test_what_is_listed_is_what_stat_can_count():
    events = listed("software", "hardware", "cache")
    found = values("-e", ",".join(events), "true")
    assert len(events) == 52 and events["task-clock"]["available"]
    for name, entry in events.items():
        assert entry["available"] == (found[name] != NOT_SUPPORTED) == (not entry["reason"])


def test_the_text_names_every_event_and_each_cause_once():
    text = ksampler("list").stdout
    for name, entry in listed().items():
        assert name in text.split() or entry["kind"] == "tracepoint"
        assert entry["available"] or text.count(entry["reason"]) == 1


def test_words_choose_by_name_alias_pattern_and_kind():
    assert set(listed("M*-faults")) == {"minor-faults", "major-faults"}
    assert "cycles" in listed("cpu-cycles") and "steal-time" in listed("figure")
    assert "did you mean cycles" in ksampler("list", "cylces", status=1).stderr


def test_nothing_is_listed_as_open_when_perf_event_is_forbidden():
    entries = json.loads(run(NOPERF, KSAMPLER, "list", "--json", "sw", "hw", "user_time").stdout)
    assert [entry["name"] for entry in entries if entry["available"]] == ["user_time"]
    assert all("forbidden" in entry["reason"] for entry in entries[:-1])


@needs_root
def test_doctor_ends_with_a_real_recording_and_leaves_nothing():
    found = checks()
    assert list(found) == ["kernel", "hypervisor", "pmu", "clock-source", "timers", "module",
                           "secure-boot", "permissions", "container", "limits", "kernel-symbols",
                           "tracepoints", "recording"]
    assert found["recording"]["status"] == found["permissions"]["status"] == "ok"
    assert int(re.match(r"(\d+) samples", found["recording"]["detail"])[1]) > 0
    with open("/proc/cpuinfo") as cpus:
        assert ("bare metal" in found["hypervisor"]["detail"]) != (" hypervisor" in cpus.read())
    assert not os.listdir()


def test_doctor_fails_when_nothing_can_be_recorded(nobody):
    tool, _, options = nobody
    text = run(shutil.copy(NOPERF, os.path.dirname(tool)), tool, "doctor", status=1,
               **options).stdout
    assert re.search(r"^failed +recording +cannot use perf_event.*\n +fix: ", text, re.M)
    assert re.search(r"^limited +permissions +perf_event cannot be used at all", text, re.M)
