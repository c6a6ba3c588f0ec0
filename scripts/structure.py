"""Checks that includes follow the flow of docs/architecture.md."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path


def under(parent: str, names: str) -> list[str]:
    return [f"{parent}/{name}" for name in names.split()]


# Lowest first. A folder may include itself and the lines above its own, but no folder beside it.
SHARED = [["tracer/format"], ["tracer/events"]]
TRACER = [
    *SHARED,
    under("tracer", "unwind ledger"),
    under("tracer", "record"),
    under("tracer", "hooks"),
    ["pmpi_wrappers"],
]
EMULATOR = [
    *SHARED,
    under("emulator", "workers text"),
    under("emulator", "files"),
    under("emulator", "trace"),
    under("emulator", "order read"),
    under("emulator/read", "ovni extrae clog2 otf2"),
    under("emulator/read", "weft"),
    under("emulator", "sites model"),
    under("emulator", "mpi"),
    under("emulator", "clocks"),
    under("emulator", "run timeline"),
    under("emulator/analysis", "waits inspect runs"),
    under("emulator/analysis", "check replay steps sketch"),
    under("emulator/analysis", "report"),
    under("emulator/analysis", "diff picture"),
    under("emulator/analysis", "scaling"),
    under("emulator/write", "dump answers export weft"),
    under("emulator/write", "paraver html"),
    under("emulator", "convert doctor study watch"),
    under("emulator", "cli"),
]


def folder_of(path: str) -> str:
    known = [folder for line in TRACER + EMULATOR for folder in line]
    return max((folder for folder in known if path.startswith(f"{folder}/")), key=len, default="")


def faults_of(file: Path) -> Iterator[str]:
    folder = folder_of(str(file))
    flow = EMULATOR if file.parts[0] == "emulator" else TRACER
    level = next((number for number, line in enumerate(flow) if folder in line), None)
    if level is None:
        yield f"{file}: its folder is not in scripts/structure.py"
        return
    allowed = [folder, *(lower for line in flow[:level] for lower in line)]
    for included in re.findall(r'^#include "(\S+/\S+)"', file.read_text(), re.M):
        if folder_of(included) not in allowed:
            yield f"{file}: {folder} must not include {included}"


def main() -> None:
    parts = ("tracer", "pmpi_wrappers", "emulator")
    files = sorted(file for part in parts for file in Path(part).rglob("*.[ch]pp"))
    sys.exit("\n".join(fault for file in files for fault in faults_of(file)) or 0)


if __name__ == "__main__":
    main()
