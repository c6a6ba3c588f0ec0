"""Writes the page's types and the manual's tables from the declarations of the answers.

With --check it only says which of them are out of date.
"""
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ROW = re.compile(
    r'WEFT_(?:RECORD|KEY|LATER_KEY)\((\w+),\s+(?:([\w:<>]+),\s+)?"(.*)"(?:, (.*))?\)$', re.M
)
# For each type of C++: how TypeScript writes it, and how the manual does.
FORMS = {
    "std::vector": ("{}[]", "list of {}"),
    "std::optional": ("{} | null", "{} or null"),
    "ByName": ("Record<string, {}>", "{} by name"),
    "Both": ("Both<{}>", "`base` and `new`: {}"),
    "std::string": ("string", "text"),
    "bool": ("boolean", "boolean"),
    "double": ("number", "number"),
    "int32_t": ("number", "integer"),
    "int64_t": ("number", "integer"),
}


@dataclass
class Record:
    name: str
    meaning: str
    base: str
    keys: list[tuple[str, str, str]] = field(default_factory=list)  # Name, type and meaning.


def records_in(file: Path) -> list[Record]:
    """The answer itself comes first, and then its parts."""
    records: list[Record] = []
    for name, kind, meaning, rest in ROW.findall(file.read_text()):
        if kind:
            records[-1].keys.append((name, kind, meaning))
        else:
            records.append(Record(name, meaning, rest))
    return records[-1:] + records[:-1]


def link(record: str) -> str:
    return f"[{record}](#{record.lower()})"


def spelled(kind: str, for_manual: bool) -> str:
    outer, _, inner = kind.partition("<")
    if outer not in FORMS:
        return link(kind) if for_manual else kind
    return FORMS[outer][for_manual].format(inner and spelled(inner[:-1], for_manual))


def page_types(answers: list[list[Record]]) -> str:
    text = "// Written by scripts/answer_keys.py.\nexport type Both<T> = { base: T; new: T };\n"
    for record in (record for records in answers for record in records):
        keys = "; ".join(f"{name}: {spelled(kind, False)}" for name, kind, _ in record.keys)
        text += f"export type {record.name} = {record.base and record.base + ' & '}{{ {keys} }};\n"
    return text


def manual(answers: list[list[Record]]) -> str:
    text = (
        "# JSON keys\n\n<!-- Written by scripts/answer_keys.py. -->\n\n"
        "Times are integer nanoseconds, and instants count from the trace's first event.\n"
    )
    for records in answers:
        for record in records:
            more = f" It also has the keys of {link(record.base)}." if record.base else ""
            text += f"\n{'##' if record is records[0] else '###'} {record.name}\n\n"
            text += f"{record.meaning}.{more}\n\n| Key | Type | Holds |\n|---|---|---|\n"
            for name, kind, meaning in record.keys:
                text += f"| `{name}` | {spelled(kind, True)} | {meaning} |\n"
    return text


def main() -> None:
    shared = [ROOT / "emulator/trace/identity.def", ROOT / "emulator/sites/call_path.def"]
    of_page = [
        ROOT / "emulator/analysis/picture/picture.def",
        ROOT / "emulator/write/html/page.def",
    ]
    files = [*sorted(set(ROOT.glob("emulator/analysis/*/*.def")) - set(of_page)), *shared]
    answers = [records_in(file) for file in files]
    for name, text in [
        (
            "emulator/write/html/answers.d.ts",
            page_types(answers + [records_in(file) for file in of_page]),
        ),
        ("docs/json.md", manual(answers)),
    ]:
        if "--check" not in sys.argv:
            (ROOT / name).write_text(text)
        elif (ROOT / name).read_text() != text:
            sys.exit(f"{name} is out of date; run scripts/lint --fix")


if __name__ == "__main__":
    main()
