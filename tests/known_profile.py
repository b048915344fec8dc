"""Recordings whose every sample is known, for the commands that read them."""
import collections
import json

import recording_file as layout
from support import ksampler

Thread = collections.namedtuple("Thread", "pid tid name process cgroup container unit")
Sample = collections.namedtuple("Sample", "seconds thread cpu frames weight cut wait",
                                defaults=[1, 0, 0])
JAVA, INTERPRETED, INLINED = 2, 4, 1
KINDS = {"[kernel]": 1, "[java]": 2}

WEB = Thread(10, 10, "web", "web", "/system.slice/web.service", "", "web.service")
WORKER = WEB._replace(tid=11, name="worker 1")
STORE = Thread(20, 20, "store", "store", "/docker/abc123", "abc123", "")
READ = "main@web serve@web read@libc.so.6 __x64_sys_read@[kernel] vfs_read@[kernel]"
# Ten seconds of 100 samples each. The store runs in the last two.
SERVICES = [Sample(second + number / 100, *rest) for second in range(10)
            for number, rest in enumerate(
                [(WEB, 0, "main@web serve@web parse@web")] * 30 + [(WEB, 1, READ)] * 20
                + [(WORKER, 1, "start@libc.so.6 walk@web walk@web walk@web")] * 15
                + [(WORKER, 1, "start@libc.so.6 walk@web parse@web")] * 10
                + [(WORKER, 0, "start@libc.so.6 walk@web") if second < 8 else
                   (STORE, 0, "main@store flush@store")] * 25)]


def write(path, samples, **facts):
    """Frames are "name@object" or "name@object@flags", from the root on."""
    facts = {"event": "cpu-clock", "host": "db7", "backend": "module", "sockets": "0;1",
             "frequency": 100, "finished": 1, "start_time": 1_800_000_000 * 10**9,
             "duration": 10 * 10**9, **facts}
    tables = collections.defaultdict(dict)

    def id_of(kind, row):
        return tables[kind].setdefault(row, len(tables[kind]) + 1) if row != "" else 0

    def stack_of(frames, caller=0):
        for frame in frames.split() if isinstance(frames, str) else frames:
            name, path, flags = (frame.rsplit("@", 2) + [0])[:3]
            place = id_of(layout.OBJECTS, (id_of(layout.STRINGS, path), 0, KINDS.get(path, 0)))
            row = (place, id_of(layout.STRINGS, name), 4096, 0, 0, 0, int(flags))
            caller = id_of(layout.STACKS, (caller, id_of(layout.FRAMES, row)))
        return caller

    rows, last = [], 0
    for sample in samples:
        thread = sample.thread[:2] + tuple(id_of(layout.STRINGS, x) for x in sample.thread[2:])
        time = round(sample.seconds * 1e6)
        rows.append((time - last, id_of(layout.THREADS, thread), stack_of(sample.frames),
                     sample.cpu, sample.weight, 0, sample.cut, sample.wait))
        last = time
    batch = {kind: [part for pair in facts.items() if isinstance(pair[1], sort) for part in pair]
             for kind, sort in ((layout.TEXTS, str), (layout.NUMBERS, int))}
    batch.update({kind: list(tables[kind]) for kind in sorted(tables)})
    batch[layout.STACKS] = [(own - caller if caller else 0, frame)
                            for own, (caller, frame) in enumerate(batch[layout.STACKS], 1)]
    layout.write(path, {**batch, layout.SAMPLES: rows})


def report(*arguments, **options):
    return json.loads(ksampler("report", "--json", *arguments, **options).stdout)


def shares(key, *arguments, **options):
    """From each row's key to its Children and Self."""
    rows = report("-s", key, *arguments, **options)["rows"]
    return {row[key]: (row["children"], row["self"]) for row in rows}
