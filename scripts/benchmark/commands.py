"""Runs and times commands in the current folder."""
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
MELT = Path("/usr/share/lammps/examples/melt/in.melt")
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")

Command = list[object]


@dataclass
class Cost:
    seconds: float
    mib: float
    cpu_seconds: float
    ratio: float = 1


def output(*command: object) -> str:
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    return result.stdout


def answer(*arguments: object) -> Any:
    return json.loads(output("weft", *arguments, "--json"))


def trace(name: str, *command: object) -> str:
    output("weft", "run", "-o", name, "--", *command)
    return name


def compiled(compiler: str, source: str, *flags: str) -> Path:
    program = Path(f"{Path(source).stem}-{Path(compiler).name}").resolve()
    output(compiler, "-O2", "-g", HERE / source, *flags, "-o", program)
    return program


def instructions_of(prefix: Command, *command: object) -> int:
    """The command may begin with options for callgrind."""
    output(*prefix, "valgrind", "--tool=callgrind", "--callgrind-out-file=counts", *command)
    return int(re.findall(r"^summary: (\d+)", Path("counts").read_text(), re.M)[0])


def cost_of(*command: object) -> Cost:
    """What it writes into the folder `out` is deleted afterwards."""
    os.makedirs("out", exist_ok=True)
    with tempfile.TemporaryFile("w+") as errors:
        words, start = [str(word) for word in command], time.monotonic()
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=errors) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        errors.seek(0)
        if status != 0:
            raise SystemExit(f"{' '.join(words)} failed:\n{errors.read()}")
    output("rm", "-rf", "out")
    return Cost(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def compare(title: str, commands: dict[str, Command], rounds: int = 5) -> dict[str, Cost]:
    """Runs them in turn, and gives the medians. Each ratio is to the first, in the same round."""
    costs = [{name: cost_of(*words) for name, words in commands.items()} for _ in range(rounds)]
    first = next(iter(commands))
    medians = {}
    print(f"\n{title:44} seconds   ratio  peak MiB  CPU seconds")
    for name in commands:
        medians[name] = cost = Cost(
            statistics.median(row[name].seconds for row in costs),
            max(row[name].mib for row in costs),
            statistics.median(row[name].cpu_seconds for row in costs),
            statistics.median(row[name].seconds / row[first].seconds for row in costs),
        )
        figures = f"{cost.seconds:7.2f} {cost.ratio:7.2f} {cost.mib:9.0f} {cost.cpu_seconds:12.2f}"
        print(f"  {name:42} {figures}")
    return medians


def verdict(target: str, is_met: bool) -> str:
    return f"{target}: {'met' if is_met else 'MISSED'}"
