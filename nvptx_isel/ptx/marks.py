"""Rewrite instructions that LLVM has printed.

A mark is a comment that passes through LLVM as inline asm, so that the instructions between two can be found.
LLVM moves no memory access across asm with side effects, and merges no blocks that end in asm.
"""

import re
from collections.abc import Callable

from ..regex import regex
from .body import Body, Statement

BEGIN_ASM, END_ASM = "\t// begin inline asm\n", "\t// end inline asm\n"
OURS = "\x01"
"""Stands at both ends of asm that we selected, so that it can be told from the user's."""

_MARK = "// nvptx-isel "
_PRINTED = regex(rf"{BEGIN_ASM}\t{_MARK}(\w+)(.*)\n{END_ASM}")
_BLOCK = regex(r"^(?:\$L__BB|// %bb)", re.M)
_ASM = regex(
    rf"({BEGIN_ASM}.*?{END_ASM}"
    r"|// Start of file scope inline assembly\n.*?// End of file scope inline assembly\n)",
    re.S,
)


def mark(kind: str, *words: str) -> str:
    """An instruction of IR. A mark without words ends a stretch."""
    return f'call void asm sideeffect "{_MARK}{" ".join([kind, *words])}", "~{{memory}}"()'


def split_asm(text: str) -> list[str]:
    """LLVM's own text and blocks of inline asm, in turn."""
    return _ASM.split(text) if "inline as" in text else [text]


def rewrite_marked(ptx: str, kind: str, rewrite: Callable[[Statement, list[str]], str | None]) -> str:
    """Drop the marks of a kind. Each statement from a mark to the next, within its block, may be replaced."""

    def rewritten(stretch: str, words: list[str]) -> str:
        block = _BLOCK.search(stretch)
        end = block.start() if block else len(stretch)
        return _rewritten(stretch[:end], lambda statement: rewrite(statement, words)) + stretch[end:]

    pieces, done, words = [], 0, list[str]()
    for found in _PRINTED.finditer(ptx):
        if found[1] == kind:
            stretch = ptx[done : found.start()]
            pieces.append(rewritten(stretch, words) if words else stretch)
            done, words = found.end(), found[2].split()
    pieces.append(rewritten(ptx[done:], words) if words else ptx[done:])
    return "".join(pieces)


def rewrite_own(ptx: str, qualifiers: str, rewrite: Callable[[Statement], str | None]) -> str:
    """Each statement that LLVM selected itself may be replaced, if the module has some rare qualifiers."""
    if qualifiers not in ptx:
        return ptx
    parts = split_asm(ptx)
    parts[::2] = [
        "\n".join(_rewritten(line, rewrite) if qualifiers in line else line for line in part.split("\n"))
        for part in parts[::2]
    ]
    return "".join(parts)


def _rewritten(text: str, rewrite: Callable[[Statement], str | None]) -> str:
    pieces, done = list[str](), 0
    for statement in Body(text).statements:
        if new := rewrite(statement):
            pieces += text[done : statement.start], new
            done = statement.end + 1
    return "".join([*pieces, text[done:]])
