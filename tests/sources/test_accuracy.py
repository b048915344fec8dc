"""Workloads whose true profile is known. In a guest these run on a counted clock."""
from support import LOCKSTEP, SPLIT, Profile, info, needs_module, record, truth_of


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
