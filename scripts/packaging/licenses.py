"""Copies the licences of the conda packages whose code is in the tarball.

usage: licenses.py ENVIRONMENT BUNDLED_LIBRARIES DESTINATION
"""
import json
import shutil
import sys
from pathlib import Path

COMPILED_IN = {"cereal", "cli11", "nlohmann_json", "zlib", "zstd-static", "llvm-openmp"}


def main(environment: Path, bundled: Path, destination: Path) -> None:
    libraries = {f"lib/{library.name}" for library in bundled.iterdir()}
    lines = []
    for record in sorted(environment.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if package["name"] not in COMPILED_IN and libraries.isdisjoint(package["files"]):
            continue
        lines.append(f"{package['name']} {package['version']}: {package['license']}\n")
        texts = Path(package["link"]["source"], "info/licenses")
        if texts.is_dir():
            shutil.copytree(texts, destination / package["name"])
    heading = "These are conda-forge's builds, whose recipes name their sources.\n\n"
    (destination / "README").write_text(heading + "".join(lines))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
