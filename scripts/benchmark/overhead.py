"""Measures the time and the bytes that tracing adds to an MPI call."""
import json
import re
import shutil
import statistics
from dataclasses import dataclass
from pathlib import Path

import tracers
from commands import HERE, Command, compiled, instructions_of, output, verdict

# Each round spans many flushes, so every round pays its share of them.
CALLS_A_ROUND = 300_000


@dataclass
class Loop:
    name: str
    calls_an_iteration: int
    max_units: float
    max_bytes: float


LOOPS = [Loop("iprobe", 1, 0.65, 2.5), Loop("exchange", 3, 0.9, 4)]
RANDOM_TAGS = Loop("varied", 3, 0.9, 4)


@dataclass
class Caller:
    name: str
    program: Path
    frames: int = 0


def time_loop(prefix: Command, caller: Caller, loop: Loop, rounds: int) -> list[float]:
    """The unit, and what the traced call and the floor add in units."""
    iterations = CALLS_A_ROUND // loop.calls_an_iteration
    lines = output(*prefix, caller.program, loop.name, rounds, iterations, caller.frames)
    rows = [list(map(float, row.split())) for row in re.findall(r"^round (.*)", lines, re.M)]
    return [
        statistics.median(row[0] for row in rows),
        statistics.median((traced - plain) / clocks for clocks, plain, traced, _ in rows),
        statistics.median((least - plain) / clocks for clocks, plain, _, least in rows),
    ]


def show(tracer: tracers.Tracer, mpi: str, caller: Caller, loop: Loop, rounds: int) -> None:
    tracer.clear()
    unit, added, floor = time_loop(tracer.prefix, caller, loop, rounds)
    if caller.name == "Fortran":  # The binding's own time is not the tracer's.
        added -= time_loop([], caller, loop, rounds)[1]
    size = tracer.bytes_stored() / (rounds * CALLS_A_ROUND)
    if size < 0.01 and tracer.records_each_call:
        return print(f"{tracer.name:8} {mpi:8} {loop.name:9} is not recorded")
    is_met = added <= loop.max_units and size <= loop.max_bytes
    print(
        f"{tracer.name:8} {mpi:8} {loop.name:9} {caller.name:9} {unit:8.1f} {added:7.2f}",
        f"{added * unit:8.1f} {floor:7.2f} {size:7.2f}  ",
        verdict(f"{loop.max_units} and {loop.max_bytes}", is_met) * (tracer.name == "weft"),
    )


def show_instructions(build: Path) -> None:
    if not shutil.which("valgrind"):
        return print("Instructions are skipped: that needs valgrind")
    tracer, program = tracers.weft(build, "WEFT_SAMPLE=0"), compiled("mpicc", "calls.c")
    for loop in [*LOOPS, RANDOM_TAGS]:
        tracer.clear()
        command = program, loop.name, 1, CALLS_A_ROUND // loop.calls_an_iteration, 0
        function = "iprobe" if loop.name == "iprobe" else "exchange"
        traced, plain = (
            instructions_of(tracer.prefix, f"--toggle-collect={api}_{function}", *command)
            for api in ["MPI", "PMPI"]
        )
        print(
            f"Instructions added to a call of {loop.name}: {(traced - plain) / CALLS_A_ROUND:.0f}"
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


def show_file_calls(tracer: tracers.Tracer) -> None:
    tracer.clear()
    rounds = map(str.split, output(*tracer.prefix, compiled("mpicc", "files.c")).splitlines())
    for name, times in zip(["in a run", "by itself"], zip(*rounds)):
        added = statistics.median(map(float, times))
        print(f"A call on a file, {name}, costs {added:.0f} ns  ", verdict("100", added <= 100))


def measure(build: Path) -> None:
    print("\nA unit is two clock_gettime calls; the floor is two counter reads.")
    print(
        "tracer   MPI      loop      from       unit ns   added    in ns   floor  B/call   target"
    )
    for abi, mpi in json.loads((build / "mpi.json").read_text()).items():
        program = compiled(mpi["mpicc"], "calls.c")
        output(mpi["mpicc"], "-O2", "-DFORTRAN", "-c", HERE / "calls.c", "-o", "main.o")
        fortran = compiled(mpi["mpicc"].replace("mpicc", "mpif90"), "calls.f90", "main.o")
        for loop in LOOPS:
            for caller in [
                Caller("C", program),
                Caller("16 frames", program, 16),
                Caller("Fortran", fortran),
            ]:
                show(tracers.weft(build), abi, caller, loop, 40)
        show(tracers.weft(build), abi, Caller("C", program), RANDOM_TAGS, 40)
    show_instructions(build)
    show_file_calls(tracers.weft(build))
    for peer in tracers.peers():
        for loop in LOOPS:
            show(peer, "mpicc's", Caller("C", compiled("mpicc", "calls.c")), loop, 9)
    if home := tracers.home_of("OVNI_HOME", "ovniemu"):
        beside_libovni(build, home)
