"""Builds a program that can drop its past before any of its MPI calls; see programs/cuts.h."""
import re

from support.product import ROOT

SCENARIOS = [
    (ranks, source, name)
    for ranks, source, names in [
        (3, "transfers.c", "windows, collectives, files, datatypes"),
        (3, "messages.c", "ring, reversed_waits, twin_communicators, intercommunicator"),
        (3, "messages.c", "matched_probes, persistent_and_cancelled, threads"),
        (2, "requests.c", "modes, completions, shared_handles, probes, restarts"),
        (4, "communicators.c", "random_traffic 1, late_idup, topologies, frees"),
    ]
    for name in names.split(", ")
]


def with_counted_calls(test, source):
    text = (ROOT / "tests/programs" / source).read_text()
    lines = ["#define _GNU_SOURCE", '#include "tests/programs/cuts.h"']
    for name in set(re.findall(r"\bMPI_[A-Z][a-z_]+(?=\()", text)):
        counted = f"#define {name}(...) (count_call(), {name}(__VA_ARGS__))"
        lines += [f"#ifndef {name}", counted, "#endif"]
    header = test.folder / "counted.h"
    header.write_text("\n".join(lines) + "\n")
    return test.program(source, f"-I{ROOT}", "-include", header)
