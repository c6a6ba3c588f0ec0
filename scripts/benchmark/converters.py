"""Times weft's commands beside each other, beside its last release, and beside their peers."""
import os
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


def beside_release(home: Path, halo: Path) -> None:
    """Each reads its own trace of the same program."""
    released = home / "bin/weft"
    output(released, "run", "-o", "old", "--", "mpirun", "-n", 2, halo, MESSAGES // 2)
    output("weft", "convert", "halo", "--views", "mpi", "-o", "copied")
    view = ["--views", "mpi", "-o", "out"]
    views: dict[str, Command] = {
        "weft": ["weft", "convert", "halo", *view],
        "the release": [released, "convert", "old", *view],
        "dd of its output": ["dd", "if=copied/mpi.prv", "of=out/copy", "bs=1M"],
    }
    _, old, copy = compare("The mpi view", views).values()
    is_met = old.ratio >= 2 or copy.ratio >= 1 / 1.5
    print(" ", verdict("twice as fast, or 1.5 times the copy", is_met))
    shutil.rmtree("copied")
    reports: dict[str, Command] = {
        "weft": ["weft", "report", "halo"],
        "the release": [released, "report", "old"],
    }
    new, old = compare("The report", reports, 3).values()
    print(" ", verdict("no more CPU time", new.cpu_seconds <= old.cpu_seconds))


def beside_scout(home: Path) -> None:
    output("weft", "export", "halo", "--to", "otf2", "-o", "otf2")
    scout = f"mpirun -n 2 {home}/bin/scout.mpi otf2/traces.otf2 && rm otf2/scout.cubex"
    sides: dict[str, Command] = {
        "report --no-advice": ["weft", "report", "halo", "--no-advice"],
        "Scalasca's scout": ["sh", "-c", scout],
    }
    _, peer = compare("Wait states and the critical path", sides, 2).values()
    print(" ", verdict("20 times", peer.ratio >= 20))


def show_threads() -> None:
    cpus = len(os.sched_getaffinity(0))
    if cpus < 3:
        print("Skipped: the mpi view in periods, which need three CPUs")
    counts = [2, 1, *(count for count in [3, 6] if count <= cpus)]
    for words in [["convert", "halo", "--views", "mpi", "-o", "out"], ["report", "halo"]]:
        sides: dict[str, Command] = {f"-j {n}": ["weft", *words, "-j", n] for n in counts}
        print(" ", verdict("1.7 times", compare(words[0], sides, 3)["-j 1"].ratio >= 1.7))


def measure(build: Path) -> None:
    halo = compiled("mpicc", "halo.c")
    trace("halo", "mpirun", "-n", 2, halo, MESSAGES // 2)
    commands: dict[str, Command] = {"report": ["weft", "report", "halo"]}
    commands["report --html"] = [*commands["report"], "--html", "out/page.html"]
    commands["convert"] = ["weft", "convert", "halo", "-o", "out"]
    commands["convert --gzip"] = [*commands["convert"], "--gzip"]
    commands |= {name: ["weft", name, "halo"] for name in ["inspect", "check", "replay"]}
    costs = compare(f"{MESSAGES} messages", commands, 3)
    print(" ", verdict("the page in 1.25 times the report", costs["report --html"].ratio <= 1.25))
    show_threads()
    if released := tracers.home_of("RELEASED_WEFT_HOME"):
        beside_release(released, halo)
    if scalasca := tracers.home_of("SCALASCA_HOME", "scout.mpi"):
        beside_scout(scalasca)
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
