"""Float literals. LLVM 22 takes a decimal only if it is exact, and knows no `f0x`, `inf` or `nan`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from ...ir.source import Edit, Source
from ...ir.syntax import END, FLOAT_TYPES, START
from ...regexes import regex

if TYPE_CHECKING:
    from ...diagnostics import Diagnostic


_LITERAL = (
    rf"{START}(?:f0x[0-9a-fA-F]+|[-+](?:inf|qnan|s?nan\(0x[0-9a-fA-F]+\))"
    rf"|[-+]?(?:0x[0-9a-fA-F]+\.[0-9a-fA-F]*[pP][-+]?\d+|\d+\.\d*(?:[eE][-+]?\d+)?)){END}"
)
# Every literal has one of these. Each starts with a fixed character, which makes the search fast.
_CLUES = (
    rf"\.(?<=[0-9a-fA-F]\.)(?:\d*+(?:[eE][-+]?\d+)?|[0-9a-fA-F]*+[pP][-+]?\d+){END}",
    "f0x",
    r"-(?:inf|[qs]?nan)",
    r"\+(?:inf|[qs]?nan)",
)
_TYPE = regex(rf"{START}({FLOAT_TYPES}){END}", re.A)


def respell_floats(source: Source) -> Iterator[Edit | Diagnostic]:
    text, type_, searched = source.masked, "", 0
    literals = sorted(_literals(text), key=re.Match.start)
    if not literals:
        return
    from .float_bits import Unfit, respelled

    for literal in literals:
        # In every construct of the IR, a literal has the float type that was named last.
        type_, searched = _last_type(text, searched, literal.start()) or type_, literal.start()
        try:
            if type_ and (old := respelled(type_, literal[0])) != literal[0]:
                yield *literal.span(), old
        except Unfit as problem:
            yield source.report("syntax", f"this {type_} literal {problem}", literal.span())


def _last_type(text: str, start: int, end: int) -> str | None:
    """It mostly stands on the same line."""
    for first in max(start, text.rfind("\n", start, end)), start:
        if found := _TYPE.findall(text, first, end):
            return str(found[-1])
    return None


def retype_half_globals(source: Source) -> Iterator[Edit]:
    """LLVM 22 aborts on a global that is one `half` or `bfloat`, so it becomes an `i16` with those bits."""
    if not source.may_have("half", "bfloat"):
        return
    from .float_bits import Unfit, half_bits

    for keyword in "global", "constant":
        for found in source.find_word(
            keyword, rf"\s+(half|bfloat)\s+((?:0x[HR]\w{{4}}|0x\w{{16}}){END}|{_LITERAL})"
        ):
            with suppress(Unfit, ValueError):  # The literal has an error of its own.
                yield found.start(1), found.end(), f"i16 {half_bits(found[1], found[2])}"


def _literals(text: str) -> Iterator[re.Match[str]]:
    for clue in _CLUES:
        for found in re.finditer(clue, text, re.A):
            start = found.start()
            while found[0][0] == "." and start and text[start - 1] in "0123456789abcdefABCDEFx+-":
                start -= 1
            if literal := re.compile(_LITERAL, re.A).match(text, start):
                yield literal
