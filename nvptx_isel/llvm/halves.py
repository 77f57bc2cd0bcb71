"""Compile a large module as two halves at once, and join them into the text that it would give whole.

Each half keeps everything but the other's functions. That works when no function is named outside
its own definition. Whenever there is doubt, before or after, the module is compiled whole.
"""

from __future__ import annotations

import os
import re
from collections import Counter

from ..ir.source import Edit, Source
from ..ir.symbols import Symbols
from ..ir.syntax import NAME, hidden, plain_name, unescape

LEAST_FUNCTIONS = 64
LEAST_BYTES = 200_000
"""Below these, a second worker costs more than it saves."""

_END = "// -- End function\n}\n"
_SHARED = 3
_COMMENT_COLUMN = 40
# What stands before the number of a function, in its labels, their comments and its stack frame.
_NUMBERED = "$L__BB", "Header=BB", "Loop BB", "__local_depot"
# With these, code depends on the functions before it, or the user's text could pass for a label.
_UNSAFE_INPUT = "!dbg", "module asm", ":uid", *_NUMBERED
_UNSAFE_OUTPUT = "demoted", "callseq", ".extern .func"


def is_worthwhile(source: Source) -> bool:
    text = source.masked
    return len(text) >= LEAST_BYTES and text.count("define") >= LEAST_FUNCTIONS and (os.cpu_count() or 1) > 1


def split(symbols: Symbols) -> tuple[list[Edit], list[Edit]] | None:
    """The edits that leave each half. The last function of the first is also the first of the second."""
    text, functions = symbols.source.masked, symbols.functions
    unescaped = unescape(symbols.source.text)
    if len(functions) < LEAST_FUNCTIONS or any(word in unescaped for word in _UNSAFE_INPUT):
        return None
    ends = {f: text.find("\n}", f.start, f.end) + 2 for f in functions}
    removals = [(f.start, end, "") for f, end in ends.items()]
    if any(end < start or "attributes" in text[start:end] for start, end, _ in removals):
        return None
    mentions = [
        (at.start(), plain_name(at[0])) for at in re.finditer(rf'@(?!llvm\.|"{hidden("llvm.")}){NAME}', text)
    ]
    counts = Counter(name for _, name in mentions)
    if any(counts[function.name] > 1 for function in functions):
        return None
    middle = next((i for i, f in enumerate(functions[1:-1], 1) if f.end > len(text) // 2), len(functions) - 2)
    users: dict[str, set[int]] = {}
    for function, part in symbols.by_function([offset for offset, _ in mentions]):
        for offset, name in mentions[part]:
            if function and name != function.name and offset < ends[function]:
                users.setdefault(name, set()).add(function.start)
    cut = functions[middle].start
    for name, starts in users.items():
        variable = symbols.variable(name)
        # LLVM moves a shared variable into its only user.
        is_moved = 1 in (sum(start <= cut for start in starts), sum(start >= cut for start in starts))
        if not variable or (variable.space == _SHARED and is_moved):
            return None
    return removals[middle + 1 :], removals[:middle]


def join(first: str, second: str) -> str | None:
    if any(word in half for half in (first, second) for word in _UNSAFE_OUTPUT):
        return None
    shift = first.count(_END) - 1
    rest = second.partition(_END)[2]
    for lead in _NUMBERED:
        rest = re.sub(rf"({re.escape(lead)})(\d+)", lambda at: f"{at[1]}{int(at[2]) + shift}", rest)
    rest = re.sub(r"(\n\$L__BB\w+:) +", lambda at: at[1].ljust(_COMMENT_COLUMN) + " ", rest)
    return first.rpartition(_END)[0] + _END + rest
