"""Times the commands of weft on one trace, as ratios to convert."""
import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROUNDS = 5


def run(*command: object) -> tuple[float, float]:
    """Returns the seconds and the peak MiB."""
    start = time.monotonic()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{command[0]} failed")
    return time.monotonic() - start, usage.ru_maxrss / 1024


def record(build: Path, trace: Path, messages: int) -> None:
    mpicc = Path(next(iter(json.loads((build / "mpi.json").read_text()).values()))["mpicc"])
    program = trace.with_name("halo")
    run(mpicc, "-O2", "-g", Path(__file__).with_name("halo.c"), "-o", program)
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    mpirun = mpicc.with_name(mpicc.name.replace("mpicc", "mpirun"))
    run(build / "bin/weft", "run", "-o", trace, "--", mpirun, "-n", 2, program, messages // 2)


def compare(commands: dict[str, list[object]]) -> None:
    """Runs them in turn. Each one's ratio is to the first, in the same round."""
    rounds = [{name: run(*command) for name, command in commands.items()} for _ in range(ROUNDS)]
    first = next(iter(commands))
    print(f"\n{'':22} seconds   ratio  peak MiB")
    for name in commands:
        seconds = statistics.median(figures[name][0] for figures in rounds)
        ratio = statistics.median(figures[name][0] / figures[first][0] for figures in rounds)
        print(f"{name:22} {seconds:7.2f} {ratio:7.2f} {rounds[0][name][1]:9.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--messages", type=int, default=1_000_000)
    arguments = parser.parse_args()
    weft = arguments.build / "bin/weft"
    with tempfile.TemporaryDirectory(dir=arguments.build) as folder:
        trace = Path(folder) / "trace"
        record(arguments.build, trace, arguments.messages)
        compare({name: [weft, name, trace] for name in ["convert", "report", "inspect", "replay"]})


if __name__ == "__main__":
    main()
