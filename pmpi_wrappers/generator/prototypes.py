"""Reads the MPI functions' prototypes from a preprocessed mpi.h."""
import re
from dataclasses import dataclass

ATTRIBUTE = re.compile(r'__attribute__\s*\(\((?:"[^"]*"|[^()"]|\((?:"[^"]*"|[^()"])*\))*\)\)')
DECLARATION = re.compile(r"(?:extern\s+)?(\w+\s*\*|\w+(?=\s))\s*(MPIX?_\w+)\s*\((.*)\)", re.S)

# MPI_Pcontrol takes whatever another tool defines. This many further words are passed on.
VARIADIC_WORDS = 5

# The types that every back end has. The wrappers only pass the others on: they are callbacks,
# enumerations and handles of the tool interface, and each fits a word.
KNOWN_TYPE = re.compile(
    r"const|\*|void|char|int|double|MPI_(Aint|Count|Offset|Status|Comm|Datatype|Errhandler|File"
    r"|Group|Info|Message|Op|Request|Session|Win)"
)


@dataclass
class Prototype:
    name: str
    result: str
    # Named a0, a1, ... because the MPIs do not agree on names.
    parameters: list[str]


def portable_type(words: list[str]) -> str:
    return " ".join(words) if all(map(KNOWN_TYPE.fullmatch, words)) else "intptr_t"


def rename(parameter: str, position: int) -> str:
    declarator, bracket, dimensions = parameter.partition("[")
    words = re.findall(r"\w+|\*", declarator)
    if len([word for word in words if word not in ("const", "*")]) > 1:
        words.pop()
    return f"{portable_type(words)} a{position}{bracket}{dimensions}"


def read_prototypes(header: str) -> dict[str, Prototype]:
    prototypes = {}
    for statement in re.split(r"[;{}]", ATTRIBUTE.sub("", header)):
        match = DECLARATION.fullmatch(statement.strip())
        if not match:
            continue
        result, name, text = match.groups()
        listed = [part.strip() for part in text.split(",") if part.strip() not in ("", "void")]
        if listed[-1:] == ["..."]:
            listed[-1:] = ["void*"] * VARIADIC_WORDS
        result = portable_type(re.findall(r"\w+|\*", result))
        prototypes[name] = Prototype(name, result, [rename(p, i) for i, p in enumerate(listed)])
    return prototypes
