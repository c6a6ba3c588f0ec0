"""Lists the tests that were skipped, by reason, from logs of their output."""
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# As tests/support/runner.py and GoogleTest print them.
PYTHON_SKIP = re.compile(r"^SKIPPED\t(?P<test>.*)\t(?P<reason>.*)$", re.M)
GOOGLE_SKIP = re.compile(
    r": Skipped\n(?P<reason>.*?)\s*^\[  SKIPPED \] (?P<test>[^\s,]+)", re.M | re.S
)


def skips_in(log: Path) -> Iterator[re.Match[str]]:
    text = log.read_text(errors="replace")
    yield from PYTHON_SKIP.finditer(text)
    yield from GOOGLE_SKIP.finditer(text)


def main(logs: list[str]) -> None:
    tests_by_reason: defaultdict[str, set[str]] = defaultdict(set)
    for log in logs:
        for skip in skips_in(Path(log)):
            tests_by_reason[skip["reason"] or "no reason given"].add(skip["test"])
    print(f"\nSkipped tests and subtests: {sum(map(len, tests_by_reason.values()))}")
    for reason, tests in sorted(tests_by_reason.items()):
        print(f"  {reason}:")
        for test in sorted(tests):
            print(f"    {test}")


if __name__ == "__main__":
    main(sys.argv[1:])
