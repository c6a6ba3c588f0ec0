"""Marks for weft's traces. Without the tracer they do nothing.

    import weft

    @weft.region
    def solve(): ...

    with weft.region("output"):
        weft.value("step", 7)
"""
from __future__ import annotations

import ctypes
import functools
from typing import Any, Callable, TypeVar, cast, overload

__all__ = ["Region", "instant", "region", "value"]

_Function = TypeVar("_Function", bound=Callable[..., Any])

# As in weft.h.
_REGION_BEGIN, _REGION_END, _INSTANT, _VALUE = range(4)

# PyDLL keeps the interpreter's lock, which is cheaper than to give it away for so short a call.
_mark = getattr(ctypes.PyDLL(None), "weft_mark", None)
if _mark is not None:
    _mark.argtypes = [ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_int64]
    _mark.restype = None


def _record(kind: int, name: str, number: int = 0) -> None:
    if _mark is not None:
        text = name.encode(errors="backslashreplace")
        _mark(kind, text, len(text), number)


class Region:
    """A named stretch of a thread's time: a `with` block, or each call of a function."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        _record(_REGION_BEGIN, self.name)

    def __exit__(self, *exception: object) -> None:
        _record(_REGION_END, "")

    def __call__(self, function: _Function) -> _Function:
        if _mark is None:
            return function

        @functools.wraps(function)
        def in_region(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        return cast(_Function, in_region)


@overload
def region(name: str, /) -> Region:
    ...


@overload
def region(function: _Function, /) -> _Function:
    ...


def region(subject: str | _Function, /) -> Region | _Function:
    """A region of that name. As a decorator without one, it takes the function's."""
    if isinstance(subject, str):
        return Region(subject)
    return Region(subject.__qualname__)(subject)


def instant(name: str) -> None:
    """Marks this moment."""
    _record(_INSTANT, name)


def value(name: str, number: int) -> None:
    """Sets a named value of 64 bits, which holds until it is set again."""
    _record(_VALUE, name, number)
