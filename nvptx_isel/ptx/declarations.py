"""Variables, registers and parameters."""

import re
from math import prod
from typing import NamedTuple

from ..regex import regex
from .operands import integer, read_operands

SPACES = "reg", "param", "local", "shared", "global", "const", "tex"

_QUALIFIER = regex(r"\s*\.(?:align\s+(\w+)|attribute\s*\([^()]*\)|([\w:]+))")
_DECLARATOR = regex(
    r"\s*((?:[\w%]|\$\{[\w:]+\}|\$)+)\s*(?:<\s*(\d{1,9})\s*>)?\s*((?:\[[^\]]*\]\s*)*)(?:=\s*(\{.*\}|[^,]*))?\s*,?",
    re.S,
)
_TYPE = regex(r"(?:[bsuf]|bf)(\d{1,3})(?:x(\d))?")
_HANDLES = "texref", "samplerref", "surfref"


class Declaration(NamedTuple):
    space: str
    type: str
    name: str
    size: int
    """In bytes. An array with no length has 0."""
    align: int
    lanes: int = 1
    copies: int | None = None
    """`%r<5>` declares five registers."""
    initialiser: tuple[str, ...] = ()
    linkage: str = ""
    scope: int = 0

    @property
    def is_external(self) -> bool:
        return self.linkage == "extern"

    @property
    def names(self) -> set[str]:
        """The words in its initialiser."""
        return set(re.findall(r"[a-zA-Z_$][\w$]*", " ".join(self.initialiser)))


def type_bytes(word: str) -> int:
    """The size of a type such as `f16x2`, or 0 for any other word."""
    found = _TYPE.fullmatch(word)
    if found:
        return int(found[1]) * int(found[2] or 1) // 8
    return 8 if word in _HANDLES else int(word == "pred")


def read_declarations(text: str, scope: int = 0) -> list[Declaration]:
    """Those of one statement or one parameter. There are none in any other directive."""
    words, align, position = list[str](), None, 0
    while qualifier := _QUALIFIER.match(text, position):
        position = qualifier.end()
        if qualifier[2]:
            words.append(qualifier[2].partition("::")[0])
        elif qualifier[1] and "ptr" not in words:  # After `.ptr` it is that of the memory pointed to.
            align = integer(qualifier[1])
    space = next((word for word in words if word in SPACES), "")
    type_ = next(filter(type_bytes, words), "")
    if not space or not type_:
        return []
    lanes = next((int(word[1]) for word in words if word in ("v2", "v4", "v8")), 1)
    element, found = type_bytes(type_) * lanes, []
    while declarator := _DECLARATOR.match(text, position):
        position, values = declarator.end(), read_operands(declarator[4] or "").values
        lengths = [integer(length.strip()) or 0 for length in re.findall(r"\[([^\]]*)\]", declarator[3])]
        size = element * prod(lengths) or type_bytes(type_) * len(values)
        copies = int(declarator[2]) if declarator[2] else None
        linkage = next((word for word in words if word in ("extern", "visible", "weak", "common")), "")
        found.append(
            Declaration(
                space, type_, declarator[1], size, align or element, lanes, copies, values, linkage, scope
            )
        )
    return found
