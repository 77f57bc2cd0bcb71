"""Read the few instructions and constant expressions through which an address can be followed."""

from __future__ import annotations

import re
from typing import NamedTuple

from .syntax import END, NAME, closing, read_type, split

CASTS = "addrspacecast", "bitcast", "ptrtoint", "ptrtoaddr", "inttoptr", "zext", "sext", "trunc", "freeze"
ARITHMETIC = "add", "sub", "mul", "shl", "or", "and"

_OPCODES = "|".join([*CASTS, *ARITHMETIC, "getelementptr", "select", "phi", "alloca"])
_FLAGS = r"(?:\s*(?:inbounds|n[us]+w|disjoint|nneg|nonnull|inrange\s*\([^()]*\)))*"
_OPCODE = re.compile(rf"\s*({_OPCODES}){END}({_FLAGS}\s*\(?)", re.A)
_VALUE = re.compile(rf"\s*(?:[%@]{NAME}|-?\d\w*|([a-z][\w\s]*?(?:inrange\s*\([^()]*\)\s*)?\()|\w+)", re.A)
_SIMPLE_WORD = re.compile(rf"\s*(?:true|false|null|undef|poison|zeroinitializer|[us]0x\w+){END}", re.A)
_COMMA = re.compile(r"\s*,(?!\s*(?:!|align\b|addrspace\b))")
_INCOMING = re.compile(r"\s*,?\s*\[")
_TO = re.compile(r"\s+to\b")
_SLOT_TAIL = re.compile(r"(?:\s*,\s*(?:align\s+\d+|addrspace\s*\(\s*\d+\s*\)))*")


class Expression(NamedTuple):
    opcode: str
    flags: str
    """For an `alloca`, what follows its operands."""
    type: str
    """The element type of a `getelementptr` or an `alloca`; the result type of a cast."""
    operands: list[tuple[str, str]]
    """Types and values."""


def _read_value(text: str, start: int) -> tuple[str, int]:
    found = _SIMPLE_WORD.match(text, start) or _VALUE.match(text, start)
    end = (
        start if not found else max(start, closing(text, found.end() - 1)) if found.lastindex else found.end()
    )
    return text[start:end].strip(), end


def read_expression(text: str, start: int = 0) -> Expression | None:
    """The instruction or constant expression at `start`, if it is of a kind that is followed."""
    head = _OPCODE.match(text, start)
    if not head:
        return None
    opcode, words, element, operands = head[1], head[2], "", []
    type_, position = read_type(text, head.end())
    if opcode == "phi":
        while (bracket := _INCOMING.match(text, position)) and (
            position := closing(text, bracket.end() - 1)
        ) > 0:
            operands += [(type_, value) for value in split(text[bracket.end() : position - 1])[:1]]
        return Expression(opcode, words, type_, operands)
    if opcode in ("getelementptr", "alloca"):
        element = type_
    else:
        value, position = _read_value(text, position)
        operands.append((type_, value))
    while comma := _COMMA.match(text, position):
        is_untyped = opcode in ARITHMETIC and not words.endswith("(")  # An instruction names its type once.
        other, position = (type_, comma.end()) if is_untyped else read_type(text, comma.end())
        value, position = _read_value(text, position)
        operands.append((other, value))
    if opcode in CASTS:
        element = read_type(text, to.end())[0] if (to := _TO.match(text, position)) else type_
    elif opcode == "alloca" and (tail := _SLOT_TAIL.match(text, position)):
        words = tail[0]
    return Expression(opcode, words, element, operands)
