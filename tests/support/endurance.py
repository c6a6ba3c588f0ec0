"""Compares a trace of endurance.c with that program's own account."""
import collections

TAGS_OF_A_CLASS = 100


class Truth:
    def __init__(self, folder, ranks):
        self.totals = collections.defaultdict(lambda: [0, 0])
        self.call_counts, self.messages = {}, set()
        for rank in range(ranks):
            for line in (folder / f"truth.{rank}").read_text().splitlines():
                kind, *fields = line.split()
                if kind == "M":
                    self.messages.add((rank, *map(int, fields)))
                elif kind == "F":
                    self.totals[fields[0]][0] += int(fields[1])
                    self.totals[fields[0]][1] += int(fields[2])
                else:
                    self.call_counts[kind, rank, int(fields[0])] = int(fields[1])

    def wrong_totals(self, report):
        found = report["whole_run"]["functions"]
        shown = {name: [total["calls"], total["bytes"]] for name, total in found.items()}
        return {
            name: (shown.get(name), total)
            for name, total in self.totals.items()
            if shown.get(name, [0, 0]) != total
        }

    def judge(self, table, kept_from):
        """Counts the rows of `dump --messages` as right, wrong, or by their status.

        A half's call is known by how many of its class come after it.
        """
        rows = [line.split("\t") for line in table.splitlines()[1:]]
        times = collections.defaultdict(list)
        halves = []
        for sender, receiver, tag, size, _, _, _, sent, received, _, _, status in rows:
            group = int(tag) // TAGS_OF_A_CLASS
            ends = [
                ((side, int(rank), group), int(time))
                for side, rank, time in [("S", sender, sent), ("R", receiver, received)]
                if time.isdigit()
            ]
            for key, time in ends:
                times[key].append(time)
            halves.append((ends, receiver, sender, tag, size, status))
        numbers = {
            (key, time): self.call_counts[key] - 1 - later
            for key, own in times.items()
            for later, time in enumerate(sorted(own, reverse=True))
        }
        verdicts = collections.Counter()
        for ends, *message, status in halves:
            if len(ends) == 2 and min(time for _, time in ends) >= kept_from:
                is_true = (*map(int, message), *map(numbers.get, ends)) in self.messages
                status = "right" if is_true else "wrong"
            verdicts[status] += 1
        return verdicts
