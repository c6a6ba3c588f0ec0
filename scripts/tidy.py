"""Runs clang-tidy on source files, several in one translation unit.

Nearly all of clang-tidy's time goes into the libraries' headers, so a batch takes little longer
than one file. Files share a batch if they have the same flags and no private name in common.
"""
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

MOST_IN_A_BATCH = 14
# clang-format leaves what is declared outside classes and functions unindented.
DECLARED = re.compile(
    r"^(?:using (\w+) = .*|(?:class|struct) (\w+)\b(?!::)|"
    r"[a-zA-Z][^(={\n]*?[ &*](\w+)(?:\(| =|\[))",
    re.M,
)


@dataclass
class Batch:
    flags: list[str]
    files: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)


def names_in(text: str, file: str) -> dict[str, str]:
    """Each name with its meaning. An alias may be repeated if it means the same."""
    return {
        match[1] or match[2] or match[3]: match[0] if match[1] else file
        for match in DECLARED.finditer(text)
    }


def compiles(unit: str, file: str) -> bool:
    return unit == file or ("/Unity/" in unit and f'"{file}"' in Path(unit).read_text())


def batches_of(files: list[str]) -> list[Batch]:
    commands = json.loads(Path("build/compile_commands.json").read_text())
    batches: list[Batch] = []
    for file in [os.path.abspath(name) for name in files]:
        command = next(entry["command"] for entry in commands if compiles(entry["file"], file))
        words = shlex.split(command)
        flags, names = words[1 : words.index("-o")], names_in(Path(file).read_text(), file)
        fitting = (
            batch
            for batch in batches
            if batch.flags == flags
            and len(batch.files) < MOST_IN_A_BATCH
            and all(batch.names.get(name, meaning) == meaning for name, meaning in names.items())
        )
        batch = next(fitting, Batch(flags))
        batches += [] if batch.files else [batch]
        batch.files.append(file)
        batch.names |= names
    return batches


def passes(files: list[str], flags: list[str]) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir="build") as unit:
        unit.writelines(
            f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in files
        )
        unit.flush()
        command = ["clang-tidy", "--quiet", unit.name, "--", *flags, "-Wno-unknown-warning-option"]
        result = subprocess.run(command, capture_output=True, text=True)
    # Files that do not compile together are checked apart.
    if "[clang-diagnostic-error]" in result.stdout and len(files) > 1:
        return all([passes(files[::2], flags), passes(files[1::2], flags)])
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(
            pool.map(lambda batch: passes(batch.files, batch.flags), batches_of(sys.argv[1:]))
        )
    sys.exit(0 if all(verdicts) else 1)
