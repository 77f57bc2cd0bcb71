"""Fold integer instructions as LLVM would."""

import operator
from collections.abc import Callable

from ...ir.instructions import Instruction
from ...ir.values import Operation, signed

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
_RESIZES = "zext", "sext", "trunc", "freeze"
_WIDEST = 1024

ARITHMETIC = frozenset([*_SIGNED, *_UNSIGNED])
FOLDED = ARITHMETIC.union(_RESIZES, ["icmp", "select"])
CASTS = frozenset([*_RESIZES, "addrspacecast", "bitcast", "ptrtoint", "ptrtoaddr", "inttoptr"])
"""Those that keep an address."""


def folder(operation: Instruction | Operation) -> Callable[..., int | None] | None:
    """A function from the operands of an integer instruction to its result, or to None for poison."""
    opcode = operation.opcode
    bits = operation.operands[-1].type.integer_bits if opcode in FOLDED else 0
    if not 0 < bits <= _WIDEST:
        return None
    size = 1 << bits
    if opcode == "select":
        return lambda condition, a, b: a if condition else b
    if opcode in _RESIZES:
        result = operation.type.integer_bits or 1
        if opcode == "sext" and bits == 1:
            return lambda a: -a
        return lambda a: signed(a % size if opcode == "zext" else a, result)
    if opcode == "icmp":
        predicate = "".join(operation.flags[-1:])
        compare = _COMPARISONS.get(predicate[-2:])
        if not compare:
            return None
        if predicate[0] == "u":
            return lambda a, b: int(compare(a % size, b % size))
        return lambda a, b: int(compare(-a, -b) if bits == 1 else compare(a, b))

    def arithmetic(a: int, b: int) -> int | None:
        is_shift, is_division = opcode.endswith(("shl", "shr")), opcode.endswith(("div", "rem"))
        if (is_shift and b not in range(bits)) or (is_division and not b):
            return None
        if opcode in _UNSIGNED:
            return signed(_UNSIGNED[opcode](a % size, b % size), bits)
        return signed(_SIGNED[opcode](a, b), bits)

    return arithmetic if len(operation.operands) == 2 else None
