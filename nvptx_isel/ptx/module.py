"""The parts of a module as LLVM prints it: functions, asm blocks, kernels' heads and shared variables."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .tokens import NAME, without_comments

END_FUNCTION = "// -- End function\n"
BEGIN_ASM, END_ASM = "\t// begin inline asm\n", "\t// end inline asm\n"

_ASM = re.compile(
    rf"({BEGIN_ASM}.*?{END_ASM}|// Start of file scope inline assembly\n.*?// End of file scope inline assembly\n)",
    re.S,
)
_HEAD = re.compile(r"\.(entry|func)\s+(?:\([^)]*\)\s*)?([\w$%]+)\s*(?:\(([^)]*)\))?([^;{]*)\{")
_OWN_HEAD = re.compile(r"^(?:\.\w+ )?\.(entry|func) +(?:\([^)]*\) +)?([^\s(]+)", re.M)
_TYPED = r"(?:\.align\s+(\d+)\s+)?\.[a-z]+(\d+)\s+"
_PARAMETER = re.compile(rf"\.param\s+(?:{_TYPED}|\.\w+ref\s+)(?:\.\w+\s+(?:\d+\s+)?)*[\w$%]+(?:\[(\d+)\])?")
_SHARED = re.compile(rf"(\.extern\s+)?\.shared\s+{_TYPED}([\w$%]+)(?:\[(\d*)\])?\s*;")
_DIRECTIVE = re.compile(r"\.(\w+)((?:[\s,]+\d+)*)")
_EXTERNAL = re.compile(r"^\.extern \.func +(?:\([^)]*\) +)?([^\s(;]+)", re.M)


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


def split_asm(text: str) -> list[str]:
    """LLVM's own text and blocks of inline asm, in turn."""
    return _ASM.split(text) if "inline as" in text else [text]


def kernel_name(function: str) -> str | None:
    """The name of the first function that LLVM defines in some text, if it is a kernel."""
    body = function.find("\n{\n")
    if "\n// Start of file scope" in function[:body]:
        function = function.partition("// End of file scope")[2]
        body = function.find("\n{\n")
    heads = _OWN_HEAD.findall(function, 0, max(body, 0))  # Prototypes may come first.
    return heads[-1][1] if heads and heads[-1][0] == "entry" else None


def external_functions(ptx: str) -> list[str]:
    return _EXTERNAL.findall(ptx) if ".extern .func" in ptx else []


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
