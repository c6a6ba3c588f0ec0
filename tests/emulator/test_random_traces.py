"""Random ovni traces, against an emulator that works out every row anew after every event."""
import collections
import json
import random
import shutil
import struct
from dataclasses import dataclass, field
from pathlib import Path

from support.product import ProductTest

CPUS, VIRTUAL = 3, -1
PID, TID, RUNNING, STATE, CPU_ROW, FUNCTION, MARK = 1, 2, 3, 4, 6, 25, 101
STATES = {"new": 0, "running": 1, "paused": 2, "dead": 3, "cooling": 4, "warming": 5}
MOVES = {
    "running": [("OHp", "paused"), ("OHc", "cooling")],
    "cooling": [("OHp", "paused")],
    "paused": [("OHr", "running"), ("OHw", "warming")],
    "warming": [("OHr", "running")],
}
CALLS = [("MS[", "MS]", 13), ("MCb", "MCB", 29)]


@dataclass
class Thread:
    tid: int
    state: str = "new"
    cpu: int = None
    calls: list = field(default_factory=list)
    mark: int = 0
    events: list = field(default_factory=list)


class NaiveRun:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.threads = [Thread(10 + i) for i in range(self.random.randint(1, 5))]
        self.time, self.start = 1000, None
        self.changes = {view: collections.defaultdict(list) for view in ("thread", "cpu")}
        for _ in range(300):
            self.step(self.random.choice(self.threads))
        for thread in self.threads:
            self.finish(thread)

    def running_on(self, cpu):
        return [t for t in self.threads if t.cpu == cpu and t.state == "running"]

    def free_cpu(self):
        return self.random.choice([VIRTUAL] + [c for c in range(CPUS) if not self.running_on(c)])

    def rows(self):
        for row, t in enumerate(self.threads):
            active = t.state in ("running", "cooling", "warming")
            yield "thread", row, STATE, STATES[t.state]
            yield "thread", row, TID, t.tid * active
            yield "thread", row, CPU_ROW, 0 if t.cpu is None else t.cpu % (CPUS + 1) + 1
            yield "thread", row, FUNCTION, t.calls[-1][2] if t.calls and t.state == "running" else 0
            yield "thread", row, MARK, t.mark * active
        for row, cpu in enumerate([*range(CPUS), VIRTUAL]):
            here = self.running_on(cpu)
            t = here[0] if len(here) == 1 else Thread(0)
            yield "cpu", row, RUNNING, len(here)
            yield "cpu", row, PID, int(t.tid != 0)
            yield "cpu", row, TID, t.tid
            yield "cpu", row, FUNCTION, t.calls[-1][2] if t.calls else 0
            yield "cpu", row, MARK, t.mark

    def emit(self, thread, code, payload=b""):
        self.time += self.random.randint(2, 50)
        self.start = self.start or self.time
        flags = bytes([max(len(payload) - 1, 0)])
        thread.events.append(flags + code.encode() + struct.pack("<q", self.time) + payload)
        for view, row, kind, value in self.rows():
            steps = self.changes[view][row, kind]
            if value != (steps[-1][1] if steps else 0):
                steps.append((self.time - self.start, value))

    def move(self, thread, code, state):
        if state == "running" and thread.cpu != VIRTUAL and self.running_on(thread.cpu):
            thread.cpu = VIRTUAL
            self.emit(thread, "OAr", struct.pack("<ii", VIRTUAL, thread.tid))
        thread.state = state
        self.emit(thread, code)

    def step(self, thread):
        choice = self.random.random()
        if thread.state == "new":
            thread.cpu, thread.state = self.free_cpu(), "running"
            self.emit(thread, "OHx", struct.pack("<iiQ", thread.cpu, -1, 0))
        elif thread.state != "running" or choice < 0.2:
            self.move(thread, *self.random.choice(MOVES[thread.state]))
        elif choice < 0.4:
            other = self.random.choice([t for t in self.threads if t.state != "new"])
            if (cpu := self.free_cpu()) != other.cpu:
                other.cpu = cpu
                remote = struct.pack("<i", other.tid) if other is not thread else b""
                self.emit(thread, "OAr" if remote else "OAs", struct.pack("<i", cpu) + remote)
        elif choice < 0.5:
            thread.mark = thread.mark % 3 + 1
            self.emit(thread, "OM=", struct.pack("<qi", thread.mark, 1))
        elif choice < 0.75 and thread.calls:
            self.emit(thread, thread.calls.pop()[1])
        else:
            thread.calls.append(self.random.choice([c for c in CALLS if [c] != thread.calls[-1:]]))
            self.emit(thread, thread.calls[-1][0])

    def finish(self, thread):
        while thread.state != "running":
            self.step(thread)
        while thread.calls:
            self.emit(thread, thread.calls.pop()[1])
        thread.state, thread.cpu = "dead", None
        self.emit(thread, "OHe")

    def disorder(self, events):
        """Puts one event late, in an unordered region, as a kernel hook would."""
        late = self.random.randrange(1, len(events) - 1) if len(events) > 3 else None
        if late is None or late + 2 >= len(events):
            return events
        now = events[late + 1][4:12]
        region = [events[late + 1], b"\0OU[" + now, events[late], b"\0OU]" + now]
        after = late + 2
        return [*events[:late], *region, *events[after:]]

    def write(self, trace):
        for thread in self.threads:
            folder = trace / f"loom.node/proc.1/thread.{thread.tid}"
            folder.mkdir(parents=True)
            events = self.disorder(thread.events)
            (folder / "stream.obs").write_bytes(b"ovni\1\0\0\0" + b"".join(events))
            facts = {"part": "thread", "tid": thread.tid, "pid": 1, "loom": "node", "app_id": 1}
            facts |= {
                "lib": {"version": "1.14.0", "commit": "none"},
                "finished": 1,
                "require": {"ovni": "1.1.0", "mpi": "1.0.0"},
                "loom_cpus": [{"index": i, "phyid": i} for i in range(CPUS)],
                "mark": {"1": {"title": "Mark", "chan_type": "single"}},
            }
            (folder / "stream.json").write_text(json.dumps({"version": 3, "ovni": facts}))


def downgrade(trace):
    """Rewrites a trace in the layout of ovni 1.10."""
    for folder in list(trace.glob("*/*/thread.*")):
        facts = json.loads((folder / "stream.json").read_text())["ovni"]
        kept = {key: facts[key] for key in ("lib", "require", "mark", "finished")}
        process = {"version": 2, "app_id": 1, "cpus": facts["loom_cpus"]}
        (folder.parent / "metadata.json").write_text(json.dumps(process))
        Path(f"{folder}.json").write_text(json.dumps({"version": 2, "ovni": kept}))
        Path(f"{folder}.obs").write_bytes((folder / "stream.obs").read_bytes())
        shutil.rmtree(folder)


class RandomTraces(ProductTest):
    def test_every_row_agrees_with_the_naive_emulator(self):
        for seed in range(30):
            with self.subTest(seed=seed):
                self.trace = self.folder / str(seed)
                run = NaiveRun(seed)
                run.write(self.trace)
                if seed % 5 == 0:
                    downgrade(self.trace)
                self.convert()
                for name, expected in run.changes.items():
                    found = self.view(name).changes
                    self.assertEqual({key: found[key] for key in expected}, dict(expected))
