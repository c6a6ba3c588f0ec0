"""Checks that includes follow the flow of docs/architecture.md, and that private names are unique.

A folder is compiled as one file. There, a private name would hide a header's, or overload a
neighbour's, for every file after it.
"""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from tidy import names_in

TRACER = ["tracer/format", "tracer/events", "tracer/record", "tracer/hooks", "pmpi_wrappers"]
STAGES = ["workers", "read", "model", "mpi", "analysis", "write", "cli"]
EMULATOR = [*TRACER[:2], *(f"emulator/{stage}" for stage in STAGES)]


def layer_of(path: str) -> str:
    return next((layer for layer in TRACER + EMULATOR if path.startswith(f"{layer}/")), path)


def wrong_includes(file: Path) -> Iterator[str]:
    layer = layer_of(str(file))
    flow = TRACER if layer in TRACER else EMULATOR
    allowed = flow[: flow.index(layer) + 1] if layer in flow else []
    for included in re.findall(r'^#include "(\S+/\S+)"', file.read_text(), re.M):
        if layer_of(included) not in allowed:
            yield f"{file}: {layer} must not include {included}"


def private_names(file: Path) -> dict[str, str]:
    parts = re.findall(r"^namespace \{$.*?^\}  // namespace$", file.read_text(), re.M | re.S)
    return names_in("\n".join(parts), str(file))


def clashes(sources: list[Path], headers: list[Path]) -> Iterator[str]:
    public = {name: str(file) for file in headers for name in names_in(file.read_text(), "")}
    taken: dict[tuple[Path, str], str] = {}
    for file in sources:
        for name, meaning in private_names(file).items():
            other = public.get(name) or taken.setdefault((file.parent, name), meaning)
            if other != meaning:
                yield f"{file}: the private name {name} is also in {other}"


def main() -> None:
    def files(pattern: str, *folders: str) -> list[Path]:
        return sorted(file for folder in folders for file in Path(folder).rglob(pattern))

    all_files = files("*.[ch]pp", "tracer", "pmpi_wrappers", "emulator")
    faults = [fault for file in all_files for fault in wrong_includes(file)]
    faults += clashes(files("*.cpp", "emulator"), files("*.hpp", "emulator", *TRACER[:2]))
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
