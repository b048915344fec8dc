"""Workloads whose true profile is known. In a guest these run on a counted clock."""
import os

import pytest
from support import (LOCKSTEP, SPLIT, WORKLOADS, Profile, info, ksampler, needs_module, record, run,
                     truth_of)

BLIPS = WORKLOADS / "blips"


def test_split_has_its_true_shares_and_total():
    truth = truth_of(record(SPLIT, 10))
    profile, facts = Profile.read(), info()

    for name in ("heavy", "medium", "light"):
        assert abs(profile.percent("main", "descend", "rounds", name) - truth[name]) < 2
    assert profile.percent("main") >= 99
    assert abs(facts["samples"] / facts["frequency"] / truth["cpu_seconds"] - 1) < 0.05
    assert (facts["frequency"], facts["lost"], facts["weight"]) == (999, 0, profile.total)


@needs_module
def test_a_256_kb_stack_is_whole():
    record("-F", 199, SPLIT, 4, 500, 512)
    assert Profile.read().percent("main", *["descend"] * 500, "rounds") >= 99
    assert info()["lost"] == 0


@needs_module
def test_work_in_step_with_the_timer_gets_its_true_share():
    record("-a", LOCKSTEP, 6, 999)
    assert abs(Profile.read().thread("lockstep").percent("main", "in_beat") - 10) < 2


@needs_module
@pytest.mark.parametrize("options", [(), ("-a",)], ids=str)
def test_a_task_that_runs_for_50_us_in_10_ms_gets_its_true_share_from_parked_timers(options):
    truth = truth_of(record(*options, "-F", 4999, BLIPS, "task", 8000))["seconds"]
    facts = info()
    assert Profile.read().through("blip").total == pytest.approx(4999 * truth, rel=0.1)
    assert facts["interrupts"] < 0.1 * 4999 * facts["duration_seconds"] * os.cpu_count()
    if options:
        assert Profile.read("--idle").total == \
            pytest.approx(4999 * facts["duration_seconds"] * os.cpu_count(), rel=0.02)


@needs_module
def test_softirqs_on_an_idle_cpu_have_the_share_that_perf_event_gives_them():
    def in_softirqs(path):
        return Profile.read(path).thread("swapper").where(
            lambda frames: any("softirq" in frame for frame in frames)).total

    if "PREEMPT_RT" in os.uname().version:
        pytest.skip("PREEMPT_RT runs softirqs in threads")
    run("busybox", "ip", "link", "set", "lo", "up")
    # perf_event's period is fixed, and a rounder one would keep step with the kernel's timers.
    record("-a", "-F", 9207, BLIPS, "softirq", 8)
    record("--backend", "perf", "-o", "perf", "-a", "-F", 9207, BLIPS, "softirq", 8)
    assert in_softirqs("perf") > 1000
    # A resting timer's samples weigh 32, and the total varies by 5%.
    assert in_softirqs("ksampler.data") == pytest.approx(in_softirqs("perf"), rel=0.2)


@needs_module
def test_beyond_the_budget_the_rate_falls_and_the_shares_stay():
    result = ksampler("record", "-F", 9999, SPLIT, 3, 100, 256)
    truth, profile, facts = truth_of(result), Profile.read(), info()
    assert "to keep the interrupts within --max-overhead" in result.stderr
    assert facts["slowed"] > 0.9 * facts["samples"] and facts["lost"] == 0
    assert 0.01 < facts["interrupt_seconds"] / truth["cpu_seconds"] <= 0.0205
    assert 0 < facts["mean_interrupt_ns"] < facts["worst_interrupt_ns"]
    assert profile.total == pytest.approx(9999 * truth["cpu_seconds"], rel=0.05)
    for name in ("heavy", "medium", "light"):
        assert abs(profile.percent("rounds", name) - truth[name]) < 3


@needs_module
def test_the_tick_gives_whole_stacks_and_says_what_it_is():
    result = record("--tick", SPLIT, 2)
    facts = info()
    assert facts["event"] == "tick" and "misjudged" in result.stderr
    assert Profile.read().through("main").total == pytest.approx(2 * facts["frequency"], rel=0.05)
