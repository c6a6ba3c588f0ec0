"""Times weft's commands beside each other, and convert beside ovniemu and mpi2prv."""
import shutil
from pathlib import Path

import tracers
from commands import Command, compare, compiled, output, trace, verdict

MESSAGES, OVNI_EVENTS = 1_000_000, 5_000_000


def beside_peer(title: str, name: str, peer: Command, own: Command, rounds: int) -> None:
    costs = compare(
        title, {"weft convert": ["weft", "convert", *own, "-o", "out"], name: peer}, rounds
    )
    print(" ", verdict("10 times", costs[name].ratio >= 10))


def beside_ovniemu(home: Path) -> None:
    link = [f"-I{home}/include", f"-L{home}/lib", f"-Wl,-rpath,{home}/lib", "-lovni", "-pthread"]
    program = compiled("cc", "ovni_traces.c", *link)
    for kind in ["mpi", "mixed", "nosv"]:
        output("env", f"OVNI_TRACEDIR={kind}", program, kind, OVNI_EVENTS)
        # It writes into the trace's folder. These links take its files to where ours go.
        for view in ["thread", "cpu"]:
            Path(kind, f"{view}.prv").symlink_to(f"../out/{view}.prv")
        title = f"{OVNI_EVENTS} ovni events, {kind}"
        beside_peer(title, "ovniemu", [home / "bin/ovniemu", kind], [kind], 5)
        shutil.rmtree(kind)


def measure(build: Path) -> None:
    halo = compiled("mpicc", "halo.c")
    trace("halo", "mpirun", "-n", 2, halo, MESSAGES // 2)
    commands: dict[str, Command] = {"convert": ["weft", "convert", "halo", "-o", "out"]}
    commands["convert --gzip"] = [*commands["convert"], "--gzip"]
    commands |= {name: ["weft", name, "halo"] for name in ["report", "inspect", "replay"]}
    costs = compare(f"{MESSAGES} messages", commands)
    print(" ", verdict("report in the time of convert", costs["report"].ratio <= 1))
    if extrae := tracers.extrae():
        extrae.clear()
        output("mpirun", "-n", 2, *extrae.prefix, halo, MESSAGES // 2)
        merger = f"{tracers.home_of('EXTRAE_HOME', 'mpi2prv')}/bin/mpi2prv"
        merge: Command = [
            merger,
            "-f",
            tracers.FOLDER / "TRACE.mpits",
            "-e",
            halo,
            "-o",
            "out/x.prv",
        ]
        beside_peer("Their mpi view", "mpi2prv", merge, ["halo", "--views", "mpi"], 3)
    if home := tracers.home_of("OVNI_HOME", "ovniemu"):
        beside_ovniemu(home)
