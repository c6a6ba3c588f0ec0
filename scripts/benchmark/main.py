"""Measures weft, beside the peers that are installed."""
import argparse
import os
import re
import tempfile
from pathlib import Path

import advice
import applications
import converters
import growth
import long_runs
import overhead
import predictions
import sampling
import scale

PARTS = {
    "overhead": overhead.measure,
    "sampling": sampling.measure,
    "applications": applications.measure,
    "converters": converters.measure,
    "scale": scale.measure,
    "many-ranks": scale.measure_many_ranks,
    "most-ranks": scale.measure_most_ranks,
    "growth": growth.measure,
    "long-runs": long_runs.measure,
    "predictions": predictions.measure,
    "advice": advice.measure,
}


def describe_cpu() -> str:
    """A guest often has only the family and the model to tell it by."""
    first = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    return ", ".join(re.findall(r"^(?:model name|cpu family|model)\s*: (.*)", first, re.M))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--libovni", type=Path, help="the same as OVNI_HOME")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    build = arguments.build.resolve()
    if arguments.libovni:
        os.environ["OVNI_HOME"] = str(arguments.libovni.resolve())
    os.environ.update(
        PATH=f"{build}/bin:{os.environ['PATH']}",
        OMPI_MCA_rmaps_base_oversubscribe="1",
        PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
        OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    )
    print("The CPU:", describe_cpu())
    for part in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory(dir=build) as folder:
            os.chdir(folder)
            PARTS[part](build)


if __name__ == "__main__":
    main()
