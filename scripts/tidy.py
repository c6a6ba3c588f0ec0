"""Runs clang-tidy on the C++ sources and the headers that have changed.

usage: tidy.py [--all | BASE]
By default, BASE is the commit of six hours before the newest. --all takes every file.

Nearly all of clang-tidy's time goes into the libraries' headers, so several files are checked in
one translation unit. Files share a batch if they have the same flags; if their private names then
clash, the compiler tells, and the batch is split.
"""
import functools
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

MAX_BATCH_SIZE = 40
PATTERNS = ["*.cpp", "*.hpp", "*.h"]
GCC_ONLY = ["-fno-reorder-blocks-and-partition", "-mstringop-strategy=libcall"]
INCLUDED = re.compile(r'^#include "(.*)"', re.M)


@dataclass
class Batch:
    flags: list[str]
    files: list[str] = field(default_factory=list)


def git(*arguments: str) -> list[str]:
    return subprocess.check_output(["git", *arguments], text=True).splitlines()


def files_in_tree() -> list[str]:
    listed = git("ls-files", "--cached", "--others", "--exclude-standard", "--", *PATTERNS)
    return sorted(filter(os.path.exists, listed))


def default_base() -> str:
    [newest] = git("log", "-1", "--format=%ct")
    older = git("rev-list", "-1", f"--before=@{int(newest) - 6 * 3600}", "HEAD")
    return older[0] if older else "--all"


def changed_since(base: str) -> list[str]:
    if base == "--all":
        return files_in_tree()
    changed = git("diff", "--name-only", base) + git("ls-files", "--others", "--exclude-standard")
    return [file for file in files_in_tree() if file in changed or ".clang-tidy" in changed]


@functools.cache
def reached_from(file: str) -> frozenset[str]:
    """The file, and those of the tree that it includes, directly or not."""
    reached = {file}
    for name in INCLUDED.findall(Path(file).read_text()):
        for path in filter(os.path.isfile, [name, os.path.join(os.path.dirname(file), name)]):
            reached |= reached_from(path)
    return frozenset(reached)


def sources_for(files: list[str]) -> tuple[list[str], list[str]]:
    """The sources that between them reach the files, and the headers that no source includes."""
    sources = [file for file in files if file.endswith(".cpp")]
    all_sources = [file for file in files_in_tree() if file.endswith(".cpp")]
    lone_headers = []
    for header in files:
        if any(header in reached_from(source) for source in sources):
            continue
        users = [source for source in all_sources if header in reached_from(source)]
        if users:
            sources.append(min(users, key=lambda source: len(reached_from(source))))
        else:
            lone_headers.append(header)
    return sorted(sources), lone_headers


def batch_for_lone_header(header: str) -> Batch:
    """Such a header serves programs that an MPI's wrapper compiles."""
    mpi = next(iter(json.loads(Path("build/mpi.json").read_text()).values()))
    language = ["-xc"] if header.endswith(".h") else ["-std=c++20"]
    includes = [f"-isystem{folder}" for folder in mpi["includes"].split(";") if folder]
    return Batch([*language, f"-I{Path.cwd()}", *includes], [os.path.abspath(header)])


def compiles(unit: str, file: str) -> bool:
    return unit == file or ("/Unity/" in unit and f'"{file}"' in Path(unit).read_text())


def batches_of(files: list[str]) -> list[Batch]:
    commands = json.loads(Path("build/compile_commands.json").read_text())
    batches: list[Batch] = []
    for file in [os.path.abspath(name) for name in files]:
        entry = next(entry for entry in commands if compiles(entry["file"], file))
        words = shlex.split(entry["command"])
        flags = [word for word in words[1 : words.index("-o")] if word not in GCC_ONLY]
        fitting = (
            batch for batch in batches if batch.flags == flags and len(batch.files) < MAX_BATCH_SIZE
        )
        batch = next(fitting, Batch(flags))
        batches += [] if batch.files else [batch]
        batch.files.append(file)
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
        half = len(files) // 2
        return all([passes(files[:half], flags), passes(files[half:], flags)])
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main(base: str = "") -> int:
    os.chdir(Path(__file__).resolve().parent.parent)
    files = changed_since(base or default_base())
    sources, lone_headers = sources_for(files)
    batches = batches_of(sources) + [batch_for_lone_header(header) for header in lone_headers]
    # The longest start first, so that no core is left idle at the end.
    batches.sort(key=lambda batch: -len(batch.files))
    print(f"clang-tidy: {len(files)} files in {len(batches)} batches", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda batch: passes(batch.files, batch.flags), batches))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
