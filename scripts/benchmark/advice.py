"""Applies the report's advice to planted faults, and sets its promise beside the real gain."""
import statistics
from pathlib import Path

from commands import answer, compiled, output, trace, verdict

ROUNDS = 3
FAULTS = ["balance", "speed_up", "remove_barrier", "overlap", "io", "bind"]


def gains(program: Path, fault: str) -> tuple[float, float]:
    """The promised and the real one, in milliseconds."""
    binding = ["taskset", "-c", "0"] if fault == "bind" else []
    before = answer("report", trace("before", "mpirun", "-n", 2, *binding, program, fault))
    after = answer("report", trace("after", "mpirun", "-n", 2, program, fault, "fixed"))
    output("rm", "-r", "before", "after")
    promised = max((one["gain_ns"] for one in before["advice"] if one["kind"] == fault), default=0)
    return promised / 1e6, (before["elapsed_ns"] - after["elapsed_ns"]) / 1e6


def measure(_build: Path) -> None:
    program = compiled("mpicc", "faults.c")
    print(f"\nAdvice: the median of {ROUNDS} rounds\nkind            promised ms  real ms   error")
    for fault in FAULTS:
        rounds = [gains(program, fault) for _ in range(ROUNDS)]
        error = statistics.median(promised / real - 1 for promised, real in rounds)
        promised, real = map(statistics.median, zip(*rounds))
        row = f"{fault:15} {promised:11.0f} {real:8.0f} {error:+7.1%}  "
        print(row, verdict("10%", abs(error) <= 0.1))
