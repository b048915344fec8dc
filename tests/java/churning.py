"""Judges a recording of the Churn workload, in which every caller is known by its number."""
import collections
import re

GENERATION = re.compile(r"G(\d{6})\b")
LANE = re.compile(r"Churn\.lane(\d)")
CALLERS = {"applyAsLong": {"lane"}, "outer": {"applyAsLong"}, "inner": {"outer"},
           "mix": {"outer", "inner"}, "change": {"inner"}}


def is_possible(names):
    """The frames of one generation only, on its own lane, in the order of its source."""
    numbers = {int(match[1]) for name in names if (match := GENERATION.match(name))}
    lanes = {int(match[1]) for name in names if (match := LANE.match(name))}
    if len(numbers) > 1 or len(lanes | {number % 7 for number in numbers}) > 1:
        return False
    for caller, callee in zip(names, names[1:]):
        allowed = GENERATION.match(callee) and CALLERS.get(callee.rpartition(".")[2])
        if allowed and caller != "[java]" and caller.rpartition(".")[2].rstrip("0123456") \
                not in allowed:
            return False
    return True


def judge(recording):
    """Returns the impossible stacks; and how many samples under a lane are named, or are not."""
    impossible, counts = [], collections.Counter()
    for stack, count in collections.Counter(sample.stack for sample in recording.samples).items():
        names = [frame.name for frame in stack if frame.path == "[java]"]
        if not is_possible(names):
            impossible.append(names)
        if "[java]" in names:
            counts["unnamed"] += count
        elif any(map(GENERATION.match, names)):
            counts["named"] += count
    return impossible, counts
