"""Read aggregate constants, and fold integer instructions as LLVM would."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

from ..regexes import regex
from .expressions import Expression
from .symbols import Function
from .syntax import integer_width, read_integer, read_operand, split, vector

UNDEFINED = "undef", "poison"
_DEEPEST = 30
_PLUS_ZERO = regex(r"\+?0+(?:\.0*)?(?:[eE][-+]?\d+)?|0x[HR]?0+")
_MINUS_ZERO = regex(r"-0+\.0*(?:[eE][-+]?\d+)?|0x[HR]8000|0x80{15}")

_SIGNED: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "ashr": operator.rshift,
    "sdiv": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "srem": lambda a, b: abs(a) % abs(b) * (1 if a >= 0 else -1),
}
_UNSIGNED: dict[str, Callable[[int, int], int]] = {
    "lshr": operator.rshift,
    "udiv": operator.floordiv,
    "urem": operator.mod,
}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
_KEEPS_VALUE = "zext", "sext", "trunc", "freeze"
FOLDED = frozenset([*_SIGNED, *_UNSIGNED, *_KEEPS_VALUE, "icmp", "select"])


def signed(number: int, width: int) -> int:
    """Integers are held as signed, except that a true `i1` is 1."""
    number %= 1 << width
    return number - (1 << width) if width > 1 and number >> width - 1 else number


def folder(expression: Expression) -> Callable[..., int | None] | None:
    """A function from the operands of an integer instruction to its result, or to None for poison."""
    opcode = expression.opcode
    width = integer_width(expression.operands[-1][0]) if expression.operands else None
    if opcode not in FOLDED or not width or width > 1024:
        return None
    bits, size = width, 1 << width
    if opcode == "select":
        return lambda condition, a, b: a if condition else b
    if opcode in _KEEPS_VALUE:
        result = integer_width(expression.type)
        if not result:
            return None
        if opcode == "sext" and bits == 1:
            return lambda a: -a
        return lambda a: signed(a % size if opcode == "zext" else a, result)
    if opcode == "icmp":
        predicate = "".join(expression.flags.split()[-1:])
        compare = _COMPARISONS.get(predicate[-2:])
        if not compare:
            return None
        if predicate[0] == "u":
            return lambda a, b: int(compare(a % size, b % size))
        return lambda a, b: int(compare(a, b))

    def arithmetic(a: int, b: int) -> int | None:
        if (opcode.endswith(("shl", "shr")) and b not in range(bits)) or (
            opcode.endswith(("div", "rem")) and not b
        ):
            return None
        if opcode in _UNSIGNED:
            return signed(_UNSIGNED[opcode](a % size, b % size), bits)
        return signed(_SIGNED[opcode](a, b), bits)

    return arithmetic


def members(value: str) -> list[tuple[str, str]] | None:
    """The types and values in an array, a struct or a vector that is written out."""
    inside = re.fullmatch(r"<\s*\{(.*)\}\s*>|[\[{<](.*)[\]}>]", value, re.S)
    if not inside:
        return None
    operands = map(read_operand, split(inside[inside.lastindex or 0]))
    return [(operand.type, operand.value) for operand in operands]


def lanes(function: Function | None, type_: str, value: str, depth: int = 0) -> list[str]:
    """The literals that a scalar or the lanes of a vector are known to hold."""
    if value == "zeroinitializer":
        return ["0"]
    if splat := re.fullmatch(r"splat\s*\((.*)\)", value, re.S):
        return [read_operand(splat[1]).value]
    if (written := members(value)) is not None:
        return [lane for _, lane in written]
    expression = function.expression(value) if function and depth < _DEEPEST else None
    if not expression:
        return [] if value.startswith(("%", "@", *UNDEFINED)) else [value]
    if expression.opcode in ("insertelement", "shufflevector", "freeze"):
        return [lane for operand in expression.operands[:2] for lane in lanes(function, *operand, depth + 1)]
    fold, numbers = folder(expression), list[int]()
    if not fold:
        return []
    for operand in expression.operands:
        known = integers(function, *operand, depth + 3)
        if len(known) != 1:
            return []
        numbers += known
    result = fold(*numbers)
    return [] if result is None else [str(result)]


def integers(function: Function | None, type_: str, value: str, depth: int = 0) -> set[int]:
    element = vector(type_)[1]
    numbers = (read_integer(element, lane) for lane in lanes(function, type_, value, depth))
    return {number for number in numbers if number is not None}


def zeros(function: Function, type_: str, value: str) -> set[str]:
    """The signs of the zeros among the lanes of a value."""
    expression = function.expression(value)
    if expression and expression.opcode == "fneg" and not expression.operands[0][1].startswith("%"):
        return {"+" if sign == "-" else "-" for sign in zeros(function, *expression.operands[0])}
    literals = lanes(function, type_, value)
    return {
        sign for sign, zero in (("+", _PLUS_ZERO), ("-", _MINUS_ZERO)) if any(map(zero.fullmatch, literals))
    }
