"""Measures the time and the bytes that tracing adds to an MPI call, on each MPI of a build."""
import argparse
import json
import math
import os
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

# Each round spans many flushes, so every round pays its share of them.
ROUNDS, CALLS_A_ROUND = 40, 300_000


@dataclass
class Loop:
    name: str
    calls_an_iteration: int
    most_units: float
    most_bytes: float
    stack_depth: int = 1


# 18 units stay under a microsecond up to a unit of 55 ns.
LOOPS = [
    Loop("iprobe", 1, 0.75, 2.5),
    Loop("exchange", 3, 1.1, 4),
    Loop("iprobe", 1, 18, math.inf, 3),
]


def measure(loop: Loop, program: Path, library: Path) -> str:
    with tempfile.TemporaryDirectory(dir=program.parent) as trace:
        output = subprocess.run(
            [str(program), loop.name, str(ROUNDS), str(CALLS_A_ROUND // loop.calls_an_iteration)],
            env={
                **os.environ,
                "LD_PRELOAD": str(library),
                "WEFT_DIR": trace,
                "WEFT_STACK_DEPTH": str(loop.stack_depth),
            },
            check=True,
            stdout=subprocess.PIPE,
            text=True,
        ).stdout
        stored = sum(file.stat().st_size for file in Path(trace).glob("*/*"))
    rounds = [[float(word) for word in line.split()[1:]] for line in output.splitlines()]
    unit = statistics.median(row[0] for row in rounds)
    added = statistics.median((traced - plain) / clocks for clocks, plain, traced, _ in rounds)
    floor = statistics.median((least - plain) / clocks for clocks, plain, _, least in rounds)
    size = stored / (ROUNDS * CALLS_A_ROUND)
    verdict = "met" if added <= loop.most_units and size <= loop.most_bytes else "MISSED"
    return (
        f"{unit:8.1f} {added:7.2f} {floor:7.2f} {size:7.2f}   "
        f"{loop.most_units} and {loop.most_bytes}: {verdict}"
    )


def compare_with_libovni(build: Path, prefix: Path) -> str:
    program, source = build / "benchmark-ovni", Path(__file__).with_name("ovni_emit.c")
    link = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lovni"]
    subprocess.run(["cc", "-O2", str(source), *link, "-o", str(program)], check=True)

    def cost(preload: str) -> float:
        with tempfile.TemporaryDirectory(dir=build) as trace:
            variables = {**os.environ, "LD_PRELOAD": preload, "OVNI_TRACEDIR": trace}
            return float(subprocess.check_output([str(program)], env=variables))

    ratio = statistics.median(cost(str(build / "lib/libtrace.so")) / cost("") for _ in range(9))
    return f"ovni_ev_emit costs {ratio:.2f} of libovni's   1.0: {'met' if ratio <= 1 else 'MISSED'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--libovni", type=Path, help="the prefix of an ovni to compare with")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    print("A unit is two clock_gettime calls; the floor is two counter reads.\n")
    print("MPI      loop      depth  unit ns   added   floor  B/call   target")
    for abi, mpi in json.loads((build / "mpi.json").read_text()).items():
        program = build / f"benchmark-{abi}"
        source = Path(__file__).with_name("calls.c")
        subprocess.run([mpi["mpicc"], "-O2", str(source), "-o", str(program)], check=True)
        for loop in LOOPS:
            figures = measure(loop, program, build / "lib/libtrace.so")
            print(f"{abi:8} {loop.name:9} {loop.stack_depth:5} {figures}")
    if arguments.libovni:
        print(compare_with_libovni(build, arguments.libovni.resolve()))


if __name__ == "__main__":
    main()
