"""Measures how much each tracer slows real programs down, what it stores, and weft's pauses."""
import re
import shutil
import statistics
from pathlib import Path

import tracers
from commands import HPCC_INPUT, MELT, Command, answer, cost_of, output, verdict

ROUNDS = 5


def show_pauses() -> None:
    output("weft", "convert", tracers.FOLDER, "--views", "mpi")
    begun: dict[str, int] = {}
    pauses = []
    for line in output("grep", ":40000003:", tracers.FOLDER / "mpi.prv").splitlines():
        _, _, _, rank, _, time, *events = line.split(":")
        if dict(zip(events[::2], events[1::2]))["40000003"] == "1":
            begun[rank] = int(time)
        elif rank in begun:
            pauses.append((int(time) - begun[rank]) / 1e6)
    high = statistics.quantiles(pauses, n=100, method="inclusive")[-1]
    print(
        f"  {len(pauses)} flushes: median {statistics.median(pauses):.2f} ms,",
        f"99th percentile {high:.2f}, longest {max(pauses):.2f}  ",
        verdict("1 ms", high < 1),
    )


def compare_tracers(build: Path, title: str, program: Command) -> None:
    """The time is the whole job's. Two untraced series show the noise."""
    untraced = [tracers.Tracer(name, []) for name in ["untraced", "untraced again"]]
    all_of_them = [*untraced, *tracers.peers(), tracers.weft(build)]
    seconds: dict[str, list[float]] = {tracer.name: [] for tracer in all_of_them}
    stored = {}
    for _ in range(ROUNDS):
        for tracer in all_of_them:
            tracer.clear()
            cost = cost_of("mpirun", "-n", 2, *tracer.prefix, *program)
            seconds[tracer.name].append(cost.seconds)
            stored[tracer.name] = tracer.bytes_stored()
    calls = sum(rank["calls"] for rank in answer("report", tracers.FOLDER)["by_rank"])
    print(f"\n{title}: {statistics.median(seconds['untraced']):.2f} s, {calls} calls")
    for name, times in list(seconds.items())[1:]:
        ratios = sorted(100 * (time / plain - 1) for time, plain in zip(times, seconds["untraced"]))
        print(
            f"  {name:16} {statistics.median(ratios):+6.1f}% ({ratios[0]:+.1f} to",
            f"{ratios[-1]:+.1f}), {stored[name] / calls:.1f} bytes a call",
        )
    show_pauses()


def measure(build: Path) -> None:
    if MELT.exists():
        Path("long.in").write_text(re.sub(r"run\s+250", "run 10000", MELT.read_text()))
        lammps: Command = [shutil.which("lmp"), "-in", "long.in"]
        compare_tracers(build, "LAMMPS, 10,000 steps", lammps)
    if HPCC_INPUT.exists():
        Path("hpccinf.txt").write_text(re.sub(r"2( +Ps)", r"1\1", HPCC_INPUT.read_text()))
        compare_tracers(build, "HPCC", [shutil.which("hpcc")])
