"""Reads what paramedir writes, and compares it for two runs whose times are alike but not equal."""
import collections
import re
from dataclasses import dataclass, field
from typing import Optional

TOLERANCE = 0.25  # Of a value.
SLACK = 0.06  # Of a row's time, or of a table's largest sum.
# Each tracer has its own numbers for functions, lines, locks, tasks and communicators.
OWN_NUMBERS = re.compile(
    r"evt_type \d+ .*\b(60000[01](18|19|23|24|28|32)|[78]000000\d|50100004|40000033)\b"
)
TOTALS = "Total", "Average", "Maximum", "Minimum", "StDev", "Avg/Max", "Num. Cells"


@dataclass
class Row:
    bursts: list[tuple[float, float]] = field(default_factory=list)  # Value and length.
    cells: dict[str, float] = field(default_factory=lambda: collections.defaultdict(float))

    def has_values(self) -> bool:
        return any(value for value, _ in self.bursts) or any(self.cells.values())

    def value_at(self, share: float) -> float:
        """The value that this share of the row's time is at or below."""
        left = share * sum(length for _, length in self.bursts)
        for value, length in self.bursts:
            if (left := left - length) <= 0:
                return value
        return self.bursts[-1][0]


def read_timeline(text: str, has_own_numbers: bool) -> dict[str, Row]:
    times: dict[str, dict[float, float]] = {}
    for line in text.splitlines():
        fields = line.split("\t")
        if len(fields) == 4 and not line.startswith("#"):
            row = times.setdefault(fields[0], collections.defaultdict(float))
            row[float(fields[3])] += float(fields[2])
    # A name is then known by how long it shows.
    return {
        name: Row(sorted((t if has_own_numbers and v else v, t) for v, t in row.items()))
        for name, row in times.items()
    }


def read_table(text: str) -> dict[str, Row]:
    """The planes of a table of three dimensions are added up."""
    rows: dict[str, Row] = collections.defaultdict(Row)
    columns: list[str] = []
    for line in text.splitlines():
        name, *cells = line.split("\t")
        if not name and cells:
            columns = [cell.strip() for cell in cells]
        elif name not in TOTALS:
            name = re.sub(r"(Not valid task).*", r"\1", name)  # It ends with a random number.
            for column, cell in zip(columns, cells):
                if re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", cell):
                    rows[name].cells[column] += float(cell)
    return rows


def read_output(text: str, cfg: str) -> dict[str, Row]:
    if "ANALYZER" in cfg:
        return read_table(text)
    return read_timeline(text, OWN_NUMBERS.search(cfg) is not None)


def timeline_difference(one: Row, other: Row) -> Optional[str]:
    for share in (tenth / 10 + 0.05 for tenth in range(10)):
        for a, b in (one, other), (other, one):
            low, high = b.value_at(share - SLACK), b.value_at(share + SLACK)
            if not low - TOLERANCE * abs(low) <= a.value_at(share) <= high + TOLERANCE * abs(high):
                return f"{one.value_at(share):g} against {other.value_at(share):g} at {share:.0%}"
    return None


def table_difference(one: Row, other: Row, largest: float) -> Optional[str]:
    """Columns with the names of MPI's functions are compared, and of the others their sum."""
    pairs = {"the sum": (sum(one.cells.values()), sum(other.cells.values()))}
    for name in {*one.cells, *other.cells}:
        if name.startswith("MPI_"):
            pairs[name] = one.cells[name], other.cells[name]
    for name, (a, b) in pairs.items():
        if abs(a - b) > TOLERANCE * max(abs(a), abs(b)) + SLACK * largest:
            return f"{a:g} against {b:g} in {name}"
    return None


def difference(ours: dict[str, Row], theirs: dict[str, Row]) -> str:
    """Empty if there is none."""
    largest = max((sum(row.cells.values()) for row in theirs.values()), default=0)
    for name in sorted({*ours, *theirs}):
        one, other = ours.get(name, Row()), theirs.get(name, Row())
        if one.bursts and other.bursts:
            how = timeline_difference(one, other)
        elif one.bursts or other.bursts:
            how = "a row that only one has"
        else:
            how = table_difference(one, other, largest)
        if how:
            return f"({name}: {how})"
    return ""
