"""Builds a program that can drop its past before any of its MPI calls; see programs/cuts.h."""
import re

from support.product import ROOT


def with_counted_calls(test, source):
    text = (ROOT / "tests/programs" / source).read_text()
    lines = ["#define _GNU_SOURCE", '#include "tests/programs/cuts.h"']
    for name in set(re.findall(r"\bMPI_[A-Z][a-z_]+(?=\()", text)):
        counted = f"#define {name}(...) (count_call(), {name}(__VA_ARGS__))"
        lines += [f"#ifndef {name}", counted, "#endif"]
    header = test.folder / "counted.h"
    header.write_text("\n".join(lines) + "\n")
    return test.program(source, f"-I{ROOT}", "-include", header)
