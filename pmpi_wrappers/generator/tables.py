"""Reads the function table and the table of argument roles."""
import functools
import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Function:
    family: str
    kind: str

    @property
    def is_frequent(self) -> bool:
        return self.kind == "poll" or (
            self.kind == "ordinary" and self.family in ("point_to_point", "asynchronous")
        )


@functools.cache
def read_functions() -> dict[str, Function]:
    text = (ROOT / "tracer/events/mpi_functions.def").read_text()
    rows = re.findall(r"^WEFT_MPI_FUNCTION\((.*)\)$", text, re.M)
    return {columns[1]: Function(*columns[4:6]) for columns in (row.split(", ") for row in rows)}


@functools.cache
def read_optional_patterns() -> list[str]:
    return re.sub(r"#.*", "", (ROOT / "pmpi_wrappers/optional_functions.txt").read_text()).split()


def base_name(function: str) -> str:
    """What MPI_Send, MPI_Send_c and an MPIX_ forerunner of either have in common."""
    return function.split("_", 1)[1].removesuffix("_c")


def read_roles() -> dict[str, list[str]]:
    """The roles of each base name, as C++ expressions."""
    text = re.sub(r"#.*", "", (ROOT / "pmpi_wrappers/roles.txt").read_text())
    roles: dict[str, list[str]] = {}
    for row in filter(str.strip, re.sub(r"\n +", " ", text).splitlines()):
        names, uses = row.split(":", 1)
        for name in names.split():
            roles.setdefault(name, []).extend(use.strip() for use in uses.split(";"))
    unknown = roles.keys() - {base_name(function) for function in read_functions()}
    if unknown:
        raise LookupError(f"roles.txt names unknown functions: {sorted(unknown)}")
    return roles
