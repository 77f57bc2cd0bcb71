"""Marks that pass through LLVM as inline asm, so that the instructions between two can be rewritten.

LLVM moves no memory access across asm with side effects, and merges no blocks that end in asm.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from ..regexes import regex
from .module import BEGIN_ASM, END_ASM
from .tokens import Statement, statements

_MARK = "// nvptx-isel "
_PRINTED = regex(rf"{BEGIN_ASM}\t{_MARK}(\w+)(.*)\n{END_ASM}")
_BLOCK = regex(r"^(?:\$L__BB|// %bb)", re.M)


def mark(kind: str, *words: str) -> str:
    """An instruction of IR. A mark without words ends a stretch."""
    return f'call void asm sideeffect "{_MARK}{" ".join([kind, *words])}", "~{{memory}}"()'


def rewrite_marked(ptx: str, kind: str, rewrite: Callable[[Statement, list[str]], str | None]) -> str:
    """Drop the marks of a kind. Each statement from a mark to the next, within its block, may be replaced."""
    pieces, done, words = [], 0, list[str]()
    for found in _PRINTED.finditer(ptx):
        if found[1] == kind:
            stretch = ptx[done : found.start()]
            pieces.append(_rewritten(stretch, words, rewrite) if words else stretch)
            done, words = found.end(), found[2].split()
    pieces.append(_rewritten(ptx[done:], words, rewrite) if words else ptx[done:])
    return "".join(pieces)


def _rewritten(stretch: str, words: list[str], rewrite: Callable[[Statement, list[str]], str | None]) -> str:
    block = _BLOCK.search(stretch)
    for statement in reversed(list(statements(stretch[: block.start()] if block else stretch))):
        if new := rewrite(statement, words):
            stretch = stretch[: statement.start] + new + stretch[statement.end + 1 :]
    return stretch
