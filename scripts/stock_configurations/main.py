"""Prints which of Paraver's stock configurations give on weft's trace what they do on Extrae's.

usage: main.py BUILD CFGS
"""
import collections
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Optional

import traces
from outputs import Row, difference, read_output

GROUPS = "mpi", "OpenMP", "General", "counters_PAPI"


def evaluate(prv: Path, cfg: Path) -> Optional[dict[str, Row]]:
    """None if it does not load, or the trace has none of its event types."""
    for old in Path().glob("output*"):
        old.unlink()
    result = subprocess.run(["paramedir", prv, cfg, "output.txt"], capture_output=True, text=True)
    outputs = list(Path().glob("output*"))
    if result.returncode != 0 or not outputs or "None of the events" in result.stderr:
        return None
    return read_output(outputs[0].read_text(errors="replace"), cfg.read_text("latin-1"))


def verdict_on(cfg: Path, weft: Path, extrae: Path) -> tuple[str, str]:
    ours, theirs = evaluate(weft, cfg), evaluate(extrae, cfg)
    if ours is None:
        return ("on neither" if theirs is None else "only Extrae"), ""
    if theirs is None:
        return "only weft", ""
    if not any(row.has_values() for row in [*ours.values(), *theirs.values()]):
        return "both empty", ""
    how = difference(ours, theirs)
    return ("differs" if how else "agrees"), how


def main(build: Path, folder: Path) -> None:
    weft, extrae = traces.record(build)
    ours, theirs = traces.collective_sizes(weft), traces.collective_sizes(extrae)
    for key, sizes in theirs.items():
        if ours.get(key) != sizes:
            print(f"task {key[0]}, collective {key[1]}: {ours.get(key)} against Extrae's {sizes}")
    same = sum(ours.get(key) == sizes for key, sizes in theirs.items())
    print(f"sizes and roots of collectives: {same} of {len(theirs)} agree")

    for prv in weft, extrae:
        traces.cut_to_the_steps(prv)
    counts: dict[str, collections.Counter[str]] = {}
    for group in GROUPS:
        for cfg in sorted((folder / group).rglob("*.cfg")):
            verdict, how = verdict_on(cfg, weft, extrae)
            counts.setdefault(group, collections.Counter())[verdict] += 1
            print(f"{verdict:<12} {cfg.relative_to(folder)} {how}".rstrip())
    for group, verdicts in counts.items():
        print(f"{group}:", ", ".join(f"{verdict} {count}" for verdict, count in verdicts.items()))


if __name__ == "__main__":
    paths = [Path(argument).resolve() for argument in sys.argv[1:]]
    with tempfile.TemporaryDirectory(prefix="weft-configurations-") as scratch:
        os.chdir(scratch)
        main(*paths)
