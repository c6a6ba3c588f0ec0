"""Measures what --keep adds to a call, how reading depends on a run's length, and the watchdog."""
import shutil
import subprocess
import time
from pathlib import Path

import tracers
from applications import show_pauses
from commands import Command, answer, compare, compiled, instructions_of, output, trace, verdict

CALLS_A_STEP = 3.1  # Of halo.c.


def instructions_a_call(prefix: Command, halo: Path) -> float:
    """Two lengths take the start and the end out."""
    totals = []
    for steps in 50_000, 250_000:
        shutil.rmtree(tracers.FOLDER, ignore_errors=True)
        totals.append(instructions_of(prefix, halo, steps))
    return (totals[1] - totals[0]) / (200_000 * CALLS_A_STEP)


def show_instructions(build: Path, halo: Path) -> None:
    if not shutil.which("valgrind"):
        return print("\nInstructions are skipped: that needs valgrind")
    untraced = instructions_a_call([], halo)
    print(f"\nInstructions that tracing adds to a call of {untraced:.0f}")
    added = {}
    for keep in "all", "8MiB", "1MiB":
        tracer = tracers.weft(build, f"WEFT_KEEP={keep}", "WEFT_SAMPLE=0")
        added[keep] = instructions_a_call(tracer.prefix, halo) - untraced
        rise = added[keep] / added["all"] - 1
        print(f"  --keep {keep:5} {added[keep]:6.1f} {rise:+6.1%}  ", verdict("10%", rise < 0.1))


def show_flushes(build: Path, halo: Path) -> None:
    for keep in "all", "8MiB":
        print(f"\nA halo exchange without work, with --keep {keep}")
        tracer = tracers.weft(build, f"WEFT_KEEP={keep}")
        tracer.clear()
        output("mpirun", "-n", 2, *tracer.prefix, halo, 1_000_000)
        show_pauses()


def show_reading(halo: Path) -> None:
    """Both runs make 310,000 calls a second on each rank."""
    inspect: dict[str, Command] = {}
    report: dict[str, Command] = {}
    convert: dict[str, Command] = {}
    for name, steps in ("1.5 s", 150_000), ("150 s", 15_000_000):
        trace(name, "mpirun", "-n", 2, halo, steps, 10)
        end = answer("inspect", name)["at_ns"] - 200_000_000
        window = ["--from", f"{end - 10**9}ns", "--to", f"{end}ns"]
        inspect[name] = ["weft", "inspect", name]
        report[name] = ["weft", "report", name, *window]
        convert[name] = ["weft", "convert", name, "-o", "out", *window]
    for title, sides in [
        ("inspect", inspect),
        ("report of a second", report),
        ("convert of a second", convert),
    ]:
        print(" ", verdict("1.5", compare(title, sides, 9)["150 s"].ratio <= 1.5))


def show_watchdog(halo: Path) -> None:
    command = ["weft", "run", "--hang-after", "3s", "--", "mpirun", "-n", "2", str(halo)]
    delays = []
    for steps in range(50_000, 500_000, 90_000):
        with subprocess.Popen(
            [*command, str(steps), "10", "deadlock"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as job:
            assert job.stdout is not None and job.stdout.readline()
            start = time.monotonic()
            assert job.wait() == 122
            delays.append(time.monotonic() - start - 3)
    print(
        f"\nA deadlock ends {min(delays):.2f} to {max(delays):.2f} s after its limit  ",
        verdict("2 s", max(delays) < 2),
    )


def measure(build: Path) -> None:
    halo = compiled("mpicc", "halo.c")
    show_instructions(build, halo)
    show_flushes(build, halo)
    show_reading(halo)
    show_watchdog(halo)
