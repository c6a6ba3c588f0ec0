"""Measures the time and the bytes that tracing adds to an MPI call."""
import json
import math
import shutil
import statistics
from dataclasses import dataclass
from pathlib import Path

import tracers
from commands import compiled, output, verdict

# Each round spans many flushes, so every round pays its share of them.
CALLS_A_ROUND = 300_000


@dataclass
class Loop:
    name: str
    calls_an_iteration: int
    most_units: float
    most_bytes: float
    stack_depth: int = 1


# 16 units stay under a microsecond up to a unit of 62 ns.
LOOPS = [
    Loop("iprobe", 1, 0.65, 2.5),
    Loop("exchange", 3, 0.9, 4),
    Loop("iprobe", 1, 16, math.inf, 3),
]


def show(tracer: tracers.Tracer, mpi: str, program: Path, loop: Loop, rounds: int) -> None:
    tracer.clear()
    iterations = CALLS_A_ROUND // loop.calls_an_iteration
    lines = output(*tracer.prefix, program, loop.name, rounds, iterations).splitlines()
    rows = [list(map(float, line.split()[1:])) for line in lines if line.startswith("round ")]
    unit = statistics.median(row[0] for row in rows)
    added = statistics.median((traced - plain) / clocks for clocks, plain, traced, _ in rows)
    floor = statistics.median((least - plain) / clocks for clocks, plain, _, least in rows)
    size = tracer.bytes_stored() / (rounds * CALLS_A_ROUND)
    if size < 0.01:
        return print(f"{tracer.name:8} {mpi:8} {loop.name:9} is not recorded")
    is_met = added <= loop.most_units and size <= loop.most_bytes
    print(
        f"{tracer.name:8} {mpi:8} {loop.name:9} {loop.stack_depth:5} {unit:8.1f} {added:7.2f}",
        f"{floor:7.2f} {size:7.2f}  ",
        verdict(f"{loop.most_units} and {loop.most_bytes}", is_met) * (tracer.name == "weft"),
    )


def beside_libovni(build: Path, home: Path) -> None:
    link = [f"-I{home}/include", f"-L{home}/lib", f"-Wl,-rpath,{home}/lib", "-lovni"]
    program = compiled("cc", "ovni_emit.c", *link)

    def cost(preload: str) -> float:
        shutil.rmtree(tracers.FOLDER, ignore_errors=True)
        folder = f"OVNI_TRACEDIR={tracers.FOLDER}"
        return float(output("env", f"LD_PRELOAD={preload}", folder, program))

    ratio = statistics.median(cost(f"{build}/lib/libtrace.so") / cost("") for _ in range(9))
    print(f"ovni_ev_emit costs {ratio:.2f} of libovni's   {verdict('1.0', ratio <= 1)}")


def measure(build: Path) -> None:
    print("\nA unit is two clock_gettime calls; the floor is two counter reads.")
    print("tracer   MPI      loop      depth  unit ns   added   floor  B/call   target")
    for abi, mpi in json.loads((build / "mpi.json").read_text()).items():
        program = compiled(mpi["mpicc"], "calls.c")
        for loop in LOOPS:
            show(
                tracers.weft(build, f"WEFT_STACK_DEPTH={loop.stack_depth}"), abi, program, loop, 40
            )
    for peer in tracers.peers():
        for loop in LOOPS[:2]:
            show(peer, "mpicc's", compiled("mpicc", "calls.c"), loop, 9)
    if home := tracers.home_of("OVNI_HOME", "ovniemu"):
        beside_libovni(build, home)
