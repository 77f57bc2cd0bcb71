"""The video instructions: on one part of each operand, or on two halves or four bytes at once."""

import re
from enum import IntEnum
from functools import partial
from typing import Any

from ...base.faults import malformed
from ...native import inlined, native
from ...native.primitives import unsigned_shift
from ...numbers.packing import extended, low_bits
from ..decoding.lanewise import Lanewise, lanewise
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import ZERO, Operand
from .comparisons import EQUAL, GREATER, LESS, ORDERED

_SELECTED = re.compile(r"(-?)(.+?)(?:\.([bh])(\d+))?")
_PART_BITS = {"b": 8, "h": 16, None: 32}


class _Step(IntEnum):
    NONE = 0
    ADD = 1
    SUB = 2
    ABSDIFF = 3
    MIN = 4
    MAX = 5
    AVRG = 6
    SHL = 7
    SHR = 8
    SET = 9


class _Video(Lanewise):
    step: _Step
    second_step: _Step
    outcomes: int
    """Of a comparison."""
    clamps_shift: bool
    saturates: bool
    # For each operand: which parts it takes, their width, and whether they are signed.
    a_parts: int
    a_bits: int
    a_is_signed: bool
    b_parts: int
    b_bits: int
    b_is_signed: bool
    d_parts: int
    d_bits: int
    d_is_signed: bool
    # For `vmad`.
    negates_product: bool
    negates_c: bool
    adds_one: bool
    scale: int


@inlined
def _part(word: int, index: int, bits: int, is_signed: bool) -> int:
    return extended(unsigned_shift(word, index * bits & 63) & low_bits(bits), is_signed << bits - 1)


@native
def _apply(op: _Video, step: int, a: int, b: int) -> int:
    if step == _Step.ADD:
        return a + b
    if step in (_Step.SUB, _Step.ABSDIFF):
        return a - b if step == _Step.SUB else abs(a - b)
    if step in (_Step.MIN, _Step.MAX):
        return min(a, b) if step == _Step.MIN else max(a, b)
    if step == _Step.AVRG:
        return a + b + (a + b >= 0) >> 1
    if step == _Step.SET:
        return op.outcomes & (LESS if a < b else EQUAL if a == b else GREATER) != 0
    count = min(b, 32) if op.clamps_shift else b & 31
    return extended(a << count & low_bits(34), 1 << 33) if step == _Step.SHL else a >> count


@inlined
def _limited(op: _Video, value: int) -> int:
    sign = op.d_is_signed << op.d_bits - 1
    return max(-sign, min(value, low_bits(op.d_bits) ^ sign)) if op.saturates else value


@inlined
def _merged(op: _Video, word: int, index: int, value: int) -> int:
    mask = low_bits(op.d_bits) << index * op.d_bits
    return word & ~mask | value << index * op.d_bits & mask


@lanewise()
def _on_one_part(op: _Video, a: int, b: int, c: int) -> int:
    first = _part(a, op.a_parts, op.a_bits, op.a_is_signed)
    value = _limited(op, _apply(op, op.step, first, _part(b, op.b_parts, op.b_bits, op.b_is_signed)))
    if op.second_step:
        return _apply(op, op.second_step, value, _part(c, 0, 32, op.d_is_signed))
    return _merged(op, c, op.d_parts, value)


@lanewise()
def _on_all_parts(op: _Video, a: int, b: int, c: int) -> int:
    """Each hexadecimal digit of a selector names a part of the two operands together."""
    bits = op.d_bits
    for index in range(32 // bits):
        if op.d_parts >> index & 1:
            first = _part(b << 32 | a, op.a_parts >> 4 * index & 15, bits, op.a_is_signed)
            second = _part(b << 32 | a, op.b_parts >> 4 * index & 15, bits, op.b_is_signed)
            value = _limited(op, _apply(op, op.step, first, second))
            c = c + value if op.second_step else _merged(op, c, index, value)
    return c


@lanewise()
def _multiply_add(op: _Video, a: int, b: int, c: int) -> int:
    first = _part(a, op.a_parts, op.a_bits, op.a_is_signed) * (-1 if op.negates_product else 1)
    second = _part(b, op.b_parts, op.b_bits, op.b_is_signed)
    if op.saturates and abs(float(first) * float(second)) > 2.0**62:
        return _limited(op, -(1 << 62) if (first < 0) != (second < 0) else 1 << 62)
    addend = _part(c, 0, 32, op.d_is_signed)
    return _limited(op, first * second + (-addend if op.negates_c else addend) + op.adds_one >> op.scale)


def _split(reader: Reader, position: int) -> tuple[bool, str, int, str]:
    """Whether an operand is negated, its name, the width of its parts, and the digits of its selector."""
    found = _SELECTED.fullmatch(reader.text(position))
    assert found
    return bool(found[1]), found[2], _PART_BITS[found[3]], found[4] or ""


def _common(reader: Reader, step: _Step) -> dict[str, Any]:
    types = "ab" if step == _Step.SET else "dab"
    fields: dict[str, Any] = {f"{name}_is_signed": reader.need("u32", "s32") == "s32" for name in types}
    if step == _Step.SET:
        fields["outcomes"] = ORDERED[reader.need(*ORDERED)]
    return {**fields, "step": step, "saturates": reader.has("sat")}


def _one_part_each(reader: Reader, fields: dict[str, Any]) -> list[Operand]:
    sources = []
    for position, letter in enumerate("dab"):
        _, name, bits, digits = _split(reader, position)
        if int(digits or 0) >= 32 // bits:
            raise malformed(f"operand {position + 1} has no such part")
        fields |= {f"{letter}_parts": int(digits or 0), f"{letter}_bits": bits}
        sources += [reader.source(name, "b32")] if position else []
    return sources


def _scalar(step: _Step, reader: Reader) -> None:
    fields = _common(reader, step)
    if step in (_Step.SHL, _Step.SHR):
        fields["clamps_shift"] = reader.need("clamp", "wrap") == "clamp"
    fields["second_step"] = _Step[reader.take("add", "min", "max").upper() or "NONE"]
    sources = _one_part_each(reader, fields)
    third = reader.value(3, "b32") if reader.count(3, 4) == 4 else ZERO
    reader.compute(_on_one_part, reader.targets(_split(reader, 0)[1], "b32")[0], *sources, third, **fields)


def _mad(reader: Reader) -> None:
    fields = _common(reader, _Step.NONE)
    reader.count(4)
    sources = _one_part_each(reader, fields)
    fields["negates_product"] = _split(reader, 1)[0] != _split(reader, 2)[0]
    fields["negates_c"], third, _, _ = _split(reader, 3)
    fields["d_is_signed"] = any(
        fields[name] for name in ("a_is_signed", "b_is_signed", "negates_product", "negates_c")
    )
    fields["adds_one"] = reader.has("po")
    fields["scale"] = int(reader.take("shr7", "shr15")[3:] or 0)
    reader.compute(_multiply_add, reader.result(0, "b32"), *sources, reader.source(third, "b32"), **fields)


def _packed(step: _Step, count: int, reader: Reader) -> None:
    fields = _common(reader, step)
    reader.count(4)
    lower = "3210"[-count:]
    upper = "7654" if count == 4 else "32"
    (_, result, _, mask), (_, a, _, a_parts), (_, b, _, b_parts) = (
        _split(reader, position) for position in range(3)
    )
    reader.compute(
        _on_all_parts,
        reader.targets(result, "b32")[0],
        reader.source(a, "b32"),
        reader.source(b, "b32"),
        reader.value(3, "b32"),
        second_step=_Step.ADD if reader.has("add") else _Step.NONE,
        a_parts=int(a_parts or lower, 16),
        b_parts=int(b_parts or upper, 16),
        d_parts=sum(1 << int(digit) for digit in set(mask or lower)),
        d_bits=32 // count,
        **fields,
    )


_IN_BOTH = _Step.ADD, _Step.SUB, _Step.ABSDIFF, _Step.MIN, _Step.MAX, _Step.SET
DECODERS: dict[str, Decoder] = {
    **{f"v{step.name.lower()}": partial(_scalar, step) for step in (*_IN_BOTH, _Step.SHL, _Step.SHR)},
    **{
        f"v{step.name.lower()}{count}": partial(_packed, step, count)
        for step in (*_IN_BOTH, _Step.AVRG)
        for count in (2, 4)
    },
    "vmad": _mad,
}
