"""Records hybrid.c with both tracers, and makes the two timelines comparable."""
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
COLLECTIVE, BARRIER = 50000002, 8
TIMES = {"1": (5, 6), "2": (5,), "3": (5, 6, 11, 12)}  # The fields of each kind of record.
EXTRAE_SETTINGS = [
    "EXTRAE_ON=1",
    "EXTRAE_SKIP_AUTO_LIBRARY_INITIALIZE=1",
    "EXTRAE_COUNTERS=PAPI_TOT_CYC,PAPI_TOT_INS",
    "EXTRAE_MPI_COUNTERS_ON=1",
    "EXTRAE_OMP_COUNTERS_ON=1",
    "EXTRAE_FUNCTIONS_COUNTERS_ON=1",
    "EXTRAE_OMP_LOCKS=yes",  # To Extrae 5.1, 1 means no.
    "EXTRAE_MPI_CALLER=1-4",
]
ENVIRONMENT = {
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMP_NUM_THREADS": "2",
    "OMP_WAIT_POLICY": "passive",
}


def run(*command: object) -> None:
    words = [str(word) for word in command]
    result = subprocess.run(words, env=ENVIRONMENT, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"{' '.join(words)} failed:\n{result.stdout}{result.stderr}")


def record(build: Path) -> tuple[Path, Path]:
    """In the current folder. Returns weft's .prv and Extrae's."""
    merger = shutil.which("mpi2prv")
    if not merger or not shutil.which("paramedir"):
        raise SystemExit("needs paramedir and Extrae's mpi2prv on the PATH")
    include = HERE.parents[1] / "tracer/hooks/include"
    run("mpicc", "-g", "-O1", "-fopenmp", f"-I{include}", HERE / "hybrid.c", "-o", "hybrid")
    weft, launch = build / "bin/weft", ("mpirun", "-n", 2)
    settings = "env", "WEFT_PERF=cycles,instructions", "WEFT_STACK_DEPTH=4"
    run(*settings, weft, "run", "--openmp", "--", *launch, "./hybrid")
    run(weft, "convert", "weft-trace", "--views", "mpi", "-o", ".")
    library = Path(merger).parents[1] / "lib/libompitrace.so"
    preload = f"LD_PRELOAD={library} {os.environ.get('LD_PRELOAD', '')}"
    run(*launch, "env", preload, *EXTRAE_SETTINGS, "./hybrid")
    run(merger, "-f", "TRACE.mpits", "-e", "hybrid", "-o", "extrae.prv")
    return Path("mpi.prv"), Path("extrae.prv")


def records_of(prv: Path) -> Iterator[list[str]]:
    return (line.split(":") for line in prv.read_text().splitlines() if line[:1] in TIMES)


def pairs_of(fields: list[str]) -> list[tuple[int, int]]:
    return list(zip(map(int, fields[6::2]), map(int, fields[7::2]))) if fields[0] == "2" else []


def cut_to_the_steps(prv: Path) -> None:
    """How long MPI takes to start and end is the tracer's doing, so it shrinks to nothing.

    Extrae's arrows from the creation of a task go too, since tables count them as messages.
    """
    edges = [
        int(fields[5])
        for fields in records_of(prv)
        for kind, value in pairs_of(fields)
        if fields[3] == "1" and kind == COLLECTIVE and value in (0, BARRIER)
    ]
    begin, end = edges[1], edges[-2]
    head = [line for line in prv.read_text().splitlines() if line[:1] in ("#", "c")]
    lines = [re.sub(r"\):\d+_ns", f"):{end - begin}_ns", line, count=1) for line in head]
    for fields in records_of(prv):
        for i in TIMES[fields[0]]:
            fields[i] = str(min(max(int(fields[i]), begin), end) - begin)
        is_task_arrow = fields[0] == "3" and fields[3] == fields[9]
        if not is_task_arrow and (fields[0] != "1" or fields[5] != fields[6]):
            lines.append(":".join(fields))
    prv.write_text("\n".join(lines) + "\n")


def collective_sizes(prv: Path) -> dict[tuple[str, int], list[int]]:
    """The bytes sent and received, and the root's flag, by task and Extrae's value of the call."""
    sizes: dict[tuple[str, int], list[int]] = {}
    calls: dict[str, int] = {}
    for fields in records_of(prv):
        for kind, value in pairs_of(fields):
            if kind == COLLECTIVE:
                calls[fields[3]] = value
            if 50100001 <= kind <= 50100003 and calls.get(fields[3]):
                sizes.setdefault((fields[3], calls[fields[3]]), [0, 0, 0])[kind - 50100001] = value
    return sizes
