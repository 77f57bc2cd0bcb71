"""Follow an operand of inline asm back to an operand of its call."""

from collections.abc import Sequence
from typing import NamedTuple

from .tokens import Statement, displaced, integer, placeholder, read_operands

_KEEP_THE_ADDRESS = "mov", "cvta", "cvt", "mapa"


class Origin(NamedTuple):
    """An operand of the call plus a constant, or the constant alone."""

    operand: int | None
    offset: int = 0
    offset_operand: int | None = None
    """Another operand that is added, as in `[$0+$1]`."""
    is_mapped: bool = False
    """Whether a `mapa` is on the way."""


def origin(value: str, before: Sequence[Statement]) -> Origin | None:
    """`before` has the statements that precede the use. None if they compute the value, or nothing does."""
    if not before and (operand := placeholder(value)) is not None:
        return Origin(operand)
    if (number := integer(value)) is not None:
        return Origin(None, number)
    base, displacement = displaced(value)
    offset, offset_operand = integer(displacement), placeholder(displacement)
    if offset is None and offset_operand is None:
        return None
    is_mapped = False
    for statement in reversed(before):
        items = read_operands(statement.operands)
        if not items.shape.startswith(("_", "{")) or not any(_is_same(base, v) for v in items.items()[0]):
            continue
        if statement.guard or statement.words[0] not in _KEEP_THE_ADDRESS or items.shape[:3] != "_,_":
            return None
        base, is_mapped = items.values[1], is_mapped or statement.words[0] == "mapa"
    if (number := integer(base)) is not None:
        return Origin(None, number + (offset or 0), offset_operand, is_mapped)
    operand = placeholder(base)
    return None if operand is None else Origin(operand, offset or 0, offset_operand, is_mapped)


def _is_same(a: str, b: str) -> bool:
    return a == b or (placeholder(a) is not None and placeholder(a) == placeholder(b))
