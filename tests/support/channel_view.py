"""Reads the thread and cpu views, and the labels of any Paraver trace."""
import collections


class View:
    """A thread or cpu view. Reading it checks that its records are in order."""

    def __init__(self, prv):
        rows = prv.with_suffix(".row").read_text().split("LEVEL THREAD")[1].splitlines()[1:]
        self.rows = [row.strip() for row in rows if row]
        self.labels = read_labels(prv.with_suffix(".pcf"))
        self.changes = collections.defaultdict(list)
        latest = 0
        with prv.open() as lines:
            self.duration = int(next(lines).split("):")[1].split("_")[0])
            for line in lines:
                row, time, kind, value = map(int, line.split(":")[4:])
                assert latest <= time <= self.duration, f"{prv}: out of order at {line}"
                latest = time
                self.changes[row - 1, kind].append((time, value))

    def values(self, row, kind):
        return [self.labels.get((kind, value), value) for _, value in self.changes[row, kind]]

    def calls(self, row):
        return [name for name in self.values(row, 25) if name != 0]


def read_labels(pcf):
    labels = {}
    for block in pcf.read_text().split("EVENT_TYPE\n")[1:]:
        kinds, _, values = block.split("\n\n")[0].partition("VALUES\n")
        for kind in kinds.splitlines():
            for line in values.splitlines():
                value, label = line.split(None, 1)
                labels[int(kind.split()[1]), int(value)] = label.strip()
    return labels
