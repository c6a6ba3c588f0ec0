"""Where the build under test is, and what it has."""
import functools
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEFT_BUILD", ROOT / "build"))
MPIS = json.loads((BUILD / "mpi.json").read_text())
FEATURES, SANITIZER = (BUILD / "features.txt").read_text().split("\n")[:2]


@functools.cache
def exports(library):
    """The kind of each symbol, as nm shows it."""
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {name: kind for _, kind, name in map(str.split, listing.splitlines())}
