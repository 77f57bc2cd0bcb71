"""The heads of a module's functions, and its shared variables."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..regexes import regex
from .tokens import NAME, without_comments

_HEAD = regex(r"\.(entry|func)\s+(?:\([^)]*\)\s*)?([\w$%]+)\s*(?:\(([^)]*)\))?([^;{]*)\{")
_TYPED = r"(?:\.align\s+(\d+)\s+)?\.[a-z]+(\d+)\s+"
_PARAMETER = regex(rf"\.param\s+(?:{_TYPED}|\.\w+ref\s+)(?:\.\w+\s+(?:\d+\s+)?)*[\w$%]+(?:\[(\d+)\])?")
_SHARED = regex(rf"(\.extern\s+)?\.shared\s+{_TYPED}([\w$%]+)(?:\[(\d*)\])?\s*;")
_DIRECTIVE = regex(r"\.(\w+)((?:[\s,]+\d+)*)")


class Storage(NamedTuple):
    size: int
    align: int


class Definition(NamedTuple):
    name: str
    is_kernel: bool
    parameters: tuple[Storage, ...]
    directives: dict[str, tuple[int, ...]]
    names: frozenset[str]
    """Every name in its body."""


def _storage(align: str, bits: str, count: str) -> Storage:
    """An opaque type, such as `.texref`, has no width and is a 64-bit handle."""
    element = int(bits or 64) // 8
    return Storage(element * int(count or 1), int(align or element))


def read_parameters(text: str) -> tuple[Storage, ...]:
    return tuple(_storage(*fields) for fields in _PARAMETER.findall(text))


def definitions(ptx: str) -> Iterator[Definition]:
    code = without_comments(ptx)
    for head in _HEAD.finditer(code):
        depth = 1
        for brace in re.compile("[{}]").finditer(code, head.end()):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                break
        directives = {
            name: tuple(map(int, re.findall(r"\d+", numbers)))
            for name, numbers in _DIRECTIVE.findall(head[4])
        }
        names = frozenset(NAME.findall(code, head.end(), head.end() if depth else brace.start()))
        yield Definition(head[2], head[1] == "entry", read_parameters(head[3] or ""), directives, names)


def shared_variables(ptx: str) -> dict[str, Storage | None]:
    """In the order of their declarations. A dynamic array has no storage."""
    return {
        name: None if is_external else _storage(align, bits, count)
        for is_external, align, bits, name, count in _SHARED.findall(without_comments(ptx))
    }
