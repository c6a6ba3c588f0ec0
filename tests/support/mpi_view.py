"""Reads mpi.prv, and checks its arrows against the messages that a program logged."""
import collections

from support.channel_view import read_labels
from support.product import ProductTest

Arrow = collections.namedtuple(
    "Arrow", "sender receiver tag bytes sent received send_row receive_row"
)
CALL_TYPES = range(50000001, 50000006)


class MpiView:
    """Rows are (application, task, thread), from 1. Reading checks order and continuity."""

    def __init__(self, prv):
        self.labels = read_labels(prv.with_suffix(".pcf"))
        self.arrows, self.states, self.events = (
            [],
            collections.defaultdict(list),
            collections.defaultdict(list),
        )
        latest = 0
        for line in prv.read_text().splitlines():
            if line[0] not in "123":
                continue
            kind, _, *f = map(int, line.split(":"))
            row, time = tuple(f[:3]), f[3 + (kind == 3)]
            assert time >= latest, f"out of order at {line}"
            latest = time
            if kind == 1:
                assert time == (
                    self.states[row][-1][1] if self.states[row] else 0
                ), f"a gap at {line}"
                self.states[row].append(tuple(f[3:]))
            elif kind == 2:
                self.events[row] += zip(f[4::2], f[5::2])
            else:
                assert f[10] >= f[4] >= f[3], f"a backward arrow at {line}"
                self.arrows.append(
                    Arrow(f[1] - 1, f[7] - 1, f[12], f[11], f[3], f[10], row, tuple(f[6:9]))
                )

    def values(self, rank, *kinds):
        return [
            self.labels.get((kind, value), value)
            for kind, value in self.events[1, rank + 1, 1]
            if kind in kinds
        ]

    def calls(self, rank):
        return [name for name in self.values(rank, *CALL_TYPES) if name != "Outside MPI"]


class MessageTest(ProductTest):
    def mpi_view(self):
        return MpiView(self.trace / "mpi.prv")

    def table(self, name):
        head, *rows = self.weft("dump", f"--{name}", self.trace).stdout.splitlines()
        return [dict(zip(head.split("\t"), row.split("\t"))) for row in rows]

    def assert_true_arrows(self):
        """One arrow for each logged message, with its ends in the order that each rank logged."""
        self.convert()
        drawn = self.mpi_view().arrows
        arrows = {arrow[:4]: arrow for arrow in drawn}
        logs = [
            line.split()
            for log in self.folder.glob("truth.*")
            for line in log.read_text().splitlines()
        ]
        self.assertTrue(logs)
        for side, owner, end in [("S", "sender", "sent"), ("R", "receiver", "received")]:
            orders = {
                tuple(map(int, words[1:5])): int(words[5]) for words in logs if words[0] == side
            }
            self.assertCountEqual([arrow[:4] for arrow in drawn], orders)
            ends = sorted(
                (getattr(arrows[m], owner), order, getattr(arrows[m], end))
                for m, order in orders.items()
                if order >= 0
            )
            self.assertEqual(ends, sorted(ends, key=lambda e: (e[0], e[2])))
        for log in self.folder.glob("truth.*"):
            log.unlink()

    def check_scenarios(self, ranks, source, *scenarios):
        for scenario in scenarios:
            with self.subTest(scenario=scenario):
                self.mpirun(ranks, self.program(source), *scenario.split())
                self.assert_true_arrows()
