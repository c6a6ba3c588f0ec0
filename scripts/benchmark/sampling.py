"""Measures what samples cost, and whether they agree with a program's own timer and with perf."""
import math
import os
import re
import shlex
import shutil
import statistics
from pathlib import Path

import tracers
from commands import MELT, Command, answer, compiled, output, verdict


def show_time(build: Path) -> None:
    lines = output(*tracers.weft(build).prefix, compiled("mpicc", "sampled.c")).splitlines()
    ratios = [float(line.split()[1]) for line in lines if line.startswith("round ")]
    added = 100 * (statistics.median(ratios) - 1)
    print(f"\nSamples add {added:.2f}% to the time   {verdict('1%', added < 1)}")


def melt(steps: int) -> Command:
    Path("melt.in").write_text(re.sub(r"run\s+250", f"run {steps}", MELT.read_text()))
    return [shutil.which("lmp"), "-in", "melt.in"]


def show_bytes(build: Path) -> None:
    """One rank makes so few calls that the difference of two traces is the samples'."""
    sizes = []
    for weft in (tracers.weft(build, "WEFT_SAMPLE=0"), tracers.weft(build)):
        weft.clear()
        output(*weft.prefix, *melt(20_000))
        sizes.append(weft.bytes_stored())
    samples = answer("report", tracers.FOLDER)["sampling"]["samples"]
    each = (sizes[1] - sizes[0]) / samples
    print(f"{samples} samples of LAMMPS take {each:.1f} bytes each   {verdict('6', each <= 6)}")


def beside_own_timer(build: Path) -> None:
    weft = tracers.weft(build)
    weft.clear()
    log = output("mpirun", "-n", 2, *weft.prefix, *melt(2500))
    own = float(re.findall(r"^Pair +\|[^|]+\|([^|]+)", log, re.MULTILINE)[0])
    top = answer("report", tracers.FOLDER)["code"][0]
    mean = top["time_ns"] / 2e9
    is_met = top["function"].endswith("PairLJCut::compute") and abs(mean / own - 1) <= 0.1
    print(
        f"{top['function']} takes {mean:.3f} s a rank; LAMMPS says {own:.3f} s  ",
        verdict("10%", is_met),
    )


def beside_perf(build: Path, program: Command) -> None:
    """Both sample the same run. Both shares are of weft's time outside MPI."""
    weft = tracers.weft(build)
    weft.clear()
    record = "perf record -o perf.data -g -e cpu-clock -F 997 --".split()
    output(*record, *weft.prefix, *program)
    seen: dict[str, int] = {}
    for sample in output("perf", "script", "-i", "perf.data", "-F", "period,ip,sym").split("\n\n"):
        # As in weft, time in the kernel counts for the function that entered it.
        if found := re.search(r"(?m)^\t +[0-9a-f]{1,12} ([^.\n]*)", sample):
            name = re.sub(r"^__(\w+)_MOD_", r"\1::", found[1]).strip("_")
            seen[name] = seen.get(name, 0) + int(sample.split()[0])
    seen.pop("[unknown]", None)
    code = answer("report", tracers.FOLDER)["code"]
    whole = sum(row["time_ns"] for row in code)
    print(f"\n{shlex.join(map(str, program))}\n    weft    perf  sigmas  function")
    for row in [row for row in code if "(no symbol)" not in row["function"]][:5]:
        theirs = seen.get(row["function"].strip("_"), 0)
        sigmas = (row["time_ns"] - theirs) / (row["time_ns"] / math.sqrt(row["samples"]))
        print(
            f"  {row['time_ns'] / whole:6.1%}  {theirs / whole:6.1%}  {sigmas:+6.1f} ",
            row["function"],
        )
    print("  perf's five:", ", ".join(sorted(seen, key=lambda name: -seen[name])[:5]))


def measure(build: Path) -> None:
    show_time(build)
    if not MELT.exists():
        return print("LAMMPS is not installed")
    show_bytes(build)
    beside_own_timer(build)
    if not shutil.which("perf"):
        return print("perf is not installed")
    others = filter(None, os.environ.get("PROFILED", "").split(";"))
    beside_perf(build, melt(10_000))
    for program in others:
        beside_perf(build, [*shlex.split(program)])
