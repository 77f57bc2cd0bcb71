"""Attributes, flags and types that LLVM 22 lacks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...ir.expressions import FAST_MATH
from ...ir.source import Edit, Source
from ...ir.syntax import END

if TYPE_CHECKING:
    from ...diagnostics import Diagnostic

_FAST_MATH = f"(?:{FAST_MATH})"

# A word, what follows it, and what replaces both. A function attribute becomes a string attribute,
# which means nothing to LLVM, because an attribute group may not be empty.
_HINTS = [
    ("flatten", END, '"flatten"'),
    ("noipa", END, '"noipa"'),
    ("nooutline", END, '"nooutline"'),
    ("nofreeobj", END, ""),
    ("prefalign", r"\s*\(\s*\d+\s*\)", ""),
    ("dead_on_return", r"\s*\(\s*\d+\s*\)", ""),
    ("addrspacecast", rf"\s+nonnull{END}", "addrspacecast"),
    ("sitofp", rf"(?:\s+{_FAST_MATH}{END})+", "sitofp"),
    ("uitofp", rf"(?:(?:\s+nneg)?\s+{_FAST_MATH}{END})+", "uitofp"),
]
# A word, what follows it, its name, and what to write instead.
_REFUSED = [
    ("b", rf"\d+{END}", "the byte type {}", "use an integer type of the same width"),
    ("elementwise", END, "elementwise atomics, such as atomicrmw {}", "use one atomic for each element"),
    ("fmaximumnum", END, "atomicrmw {}", "use fmax, or a cmpxchg loop"),
    ("fminimumnum", END, "atomicrmw {}", "use fmin, or a cmpxchg loop"),
]
_MODES = {
    "ieee": "ieee",
    "dynamic": "dynamic",
    "preservesign": "preserve-sign",
    "positivezero": "positive-zero",
}
_MODE = rf"\s*({'|'.join(_MODES)})(?:\s*\|\s*({'|'.join(_MODES)}))?\s*"


def respell_keywords(source: Source) -> Iterator[Edit | Diagnostic]:
    for word, rest, replacement in _HINTS:
        yield from ((*found.span(), replacement) for found in source.find_word(word, rest))
    for word, rest, name, advice in _REFUSED:
        first: dict[str, re.Match[str]] = {}
        for found in source.find_word(word, rest):
            first.setdefault(found[0], found)
        for text, found in first.items():
            message = f"LLVM 22 lacks {name.format(text[:20])}, and has no exact equivalent"
            yield source.report("newer-ir", message, found.span(), help=[advice])
    for found in source.find_word("target_mem", r"\s*:\s*(none|readwrite|read|write)(?=\s*[,)])"):
        yield *found.span(), f"target_mem0: {found[1]}, target_mem1: {found[1]}"
    for found in source.find_word("denormal_fpenv", r"\s*\(([^()]*)\)"):
        yield _denormal_modes(source, found)


def _denormal_modes(source: Source, found: re.Match[str]) -> Edit | Diagnostic:
    attributes = []
    for item in found[1].split(","):
        mode = re.fullmatch(rf"(\s*float\s*:)?{_MODE}", item)
        if not mode:
            advice = f"its modes are {', '.join(_MODES)}"
            return source.report("newer-ir", "LLVM 22 lacks this denormal_fpenv", found.span(), help=[advice])
        name = "denormal-fp-math-f32" if mode[1] else "denormal-fp-math"
        attributes.append(f'"{name}"="{_MODES[mode[2]]},{_MODES[mode[3] or mode[2]]}"')
    return *found.span(), " ".join(attributes)
