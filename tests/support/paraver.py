"""Works out the tables of weft's configurations as Paraver does, for machines without paramedir."""
import collections
import re

from support.channel_view import read_labels


class Timelines:
    """Rows are (application, task, thread), from 1."""

    def __init__(self, prv):
        head, *lines = prv.read_text().splitlines()
        self.duration = int(re.search(r"\):(\d+)_ns", head)[1])
        self.labels = read_labels(prv.with_suffix(".pcf"))
        states = prv.with_suffix(".pcf").read_text().partition("\nSTATES\n")[2].split("\n\n")[0]
        self.state_names = {int(line[:4]): line[5:] for line in states.splitlines()}
        self.states, self.events = collections.defaultdict(list), collections.defaultdict(list)
        for line in lines:
            if line[0] in "12":
                kind, _, *fields = map(int, line.split(":"))
                row, time, rest = tuple(fields[:3]), fields[3], fields[4:]
                if kind == 1:
                    self.states[row].append((time, *rest))
                else:
                    self.events[row] += [(time, *pair) for pair in zip(rest[::2], rest[1::2])]

    def bursts(self, row, types, function="Last Evt Val", compose="As Is"):
        """(begin, end, value) for the states, or for these types."""
        if not types:
            return self.states[row]
        events = [(time, value) for time, kind, value in self.events[row] if kind in types]
        times, values = [0] + [time for time, _ in events], [value for _, value in events]
        if compose == "Stacked Val":
            stack = [0]
            for i, value in enumerate(values):
                stack = stack + [value] if value else stack[:-1]
                values[i] = stack[-1]
        values = values + [0] if function == "Next Evt Val" else [0] + values
        bursts = zip(times, times[1:] + [self.duration], values)
        return [burst for burst in bursts if burst[0] < burst[1]]

    def window(self, text, row):
        def setting(name, otherwise):
            found = re.search(rf"{name} {{ 1, {{ 1 (\S+)", text)
            return float(found[1]) if found else otherwise

        function, compose = (re.search(rf"{{{key}, ([\w ]+)", text)[1] for key in KEYS)
        bursts = self.bursts(row, types_in(text), function, compose)
        if compose == "Sign":
            return [(begin, end, int(value != 0)) for begin, end, value in bursts]
        scale, offset = setting("Prod", 1), setting("Add", 0)
        return [(begin, end, value * scale + offset) for begin, end, value in bursts]

    def table(self, cfg):
        """{row: {label: number}}, with times in ns."""
        text = cfg.read_text()
        windows = text.split("< NEW DISPLAYING WINDOW")[1:]
        setting = dict(re.findall(r"Analyzer2D\.(\w+): (.*)", text))
        names = self.state_names
        if types := types_in(windows[0]):
            names = {value: name for (kind, value), name in self.labels.items() if kind in types}
        table = {}
        for row in sorted({*self.states, *self.events}):
            weights = self.window(windows[1], row) if windows[1:] else [(0, self.duration, 1)]
            cells = table[row] = collections.Counter()
            for length, value, weight in overlaps(self.window(windows[0], row), weights):
                if weight and float(setting["Minimum"]) <= value <= float(setting["Maximum"]):
                    of_time = setting["Statistic"] in ("Time", "Integral")
                    cells[names.get(value, value)] += weight * (length if of_time else 1)
        return table


KEYS = "thread", "compose_thread"


def types_in(window):
    found = re.search(r"filter_module evt_type \d+ (.*)", window)
    return [int(word) for word in found[1].split()] if found else []


def overlaps(bursts, weights):
    first = 0
    for begin, end, value in bursts:
        while weights[first][1] <= begin:
            first += 1
        for place in range(first, len(weights)):
            since, until, weight = weights[place]
            if since >= end:
                break
            yield min(end, until) - max(begin, since), value, weight


def read_paramedir_table(path):
    """A {label: number} for each row."""
    head, *rows = path.read_text().split("\n\n")[0].splitlines()
    names = [name.strip() for name in head.split("\t")[1:]]
    cells = [zip(names, row.split("\t")[1:-1]) for row in rows]
    return [{name: float(cell) for name, cell in row if float(cell)} for row in cells]
