"""Write a global out as its bytes, so that LLVM has nothing to lay out."""

from collections.abc import Callable, Iterator
from operator import mul

from ...ir.entities import Variable
from ...ir.layout import Layout
from ...ir.types import I8, I64, ArrayType, IntegerType, StructType, Type
from ...ir.values import Operation, Value, aggregate, integer, signed, string_bytes, zero
from ..analysis.folding import folder
from .subject import Repair, Subject

_ADDRESS_BYTES = 8

Piece = bytes | Value
"""Known bytes, or an address that only the loader knows."""


def rewrite_globals(subject: Subject, is_at_fault: Callable[[Type, Variable], bool]) -> Iterator[Repair]:
    """`is_at_fault` is asked about each scalar and vector type in each variable."""
    for variable in subject.module.variables.values():
        if any(is_at_fault(leaf, variable) for leaf in subject.layout.leaves(variable.type)):
            yield from as_bytes(subject, variable)


def has_contents(variable: Variable) -> bool:
    return bool(variable.initialiser and variable.initialiser.kind not in ("zero", "undefined"))


def as_bytes(subject: Subject, variable: Variable) -> Iterator[Repair]:
    shape, initialiser = subject.layout.shape(variable.type), variable.initialiser
    if not shape:
        return
    number = _number(subject.layout, initialiser) if initialiser and variable.type.bits else None
    if number is not None and has_contents(variable) and shape.size <= 8:
        contents = str(integer(IntegerType(8 * shape.size), number))
    elif initialiser and has_contents(variable):
        members = _members(subject, variable, list(pieces(subject.layout, initialiser)), shape.size)
        contents = str(aggregate(StructType([member.type for member in members], is_packed=True), members))
    else:
        contents = f"{ArrayType(shape.size, I8)} {initialiser.text if initialiser else ''}"
        contents = contents.replace(" null", " zeroinitializer")
    edits = [variable.contents_span.replaced(contents), variable.realigned(variable.align or shape.align)]
    yield Repair(variable.name_span, edits)


def pieces(layout: Layout, whole: Value) -> Iterator[tuple[int, Piece]]:
    """Each with its offset, in order. What is undefined is left out."""
    waiting = [(0, whole)]
    while waiting:
        offset, value = waiting.pop()
        shape, body = layout.shape(value.type), layout.resolved(value.type)
        if not shape or not shape.size or value.kind == "undefined":
            continue
        if value.kind == "zero":
            yield from ((offset, b"\0"), (offset + shape.size - 1, b"\0"))
        elif value.kind == "bytes":
            yield offset, string_bytes(value.text[1:])
        elif (number := _number(layout, value)) is not None:
            yield offset, number.to_bytes(-(-layout.bits(value.type) // 8), "little")
        elif value.kind in ("aggregate", "splat"):
            parts = (value.lanes() or []) if value.type.lanes else value.parts
            offsets = (
                shape.offsets
                if isinstance(body, StructType)
                else [i * layout.size(part.type) for i, part in enumerate(parts)]
            )
            waiting += reversed([(offset + at, part) for at, part in zip(offsets, parts, strict=False)])
        else:
            yield offset, value


def _number(layout: Layout, value: Value) -> int | None:
    """The bits of a scalar or of a vector, unless they hold an address. The first lane is the lowest."""
    bits = layout.bits(value.type)
    if not bits:
        return None
    if value.kind in ("zero", "undefined"):
        return 0
    if value.kind in ("integer", "float"):
        return (value.integer or value.bits or 0) % (1 << bits)
    operands = [
        _number(layout, part) for part in (value.lanes() or value.parts if value.type.lanes else value.parts)
    ]
    known = [operand for operand in operands if operand is not None]
    if not operands or len(known) < len(operands):
        return None
    if not isinstance(value.made, Operation):
        return sum(lane << i * bits // len(known) for i, lane in enumerate(known))
    if value.made.opcode in ("bitcast", "inttoptr", "ptrtoint", "ptrtoaddr", "trunc"):
        return known[0] % (1 << bits)
    if value.made.opcode == "getelementptr":
        indices = [
            signed(index, part.type.bits) for index, part in zip(known[1:], value.parts[1:], strict=True)
        ]
        steps = layout.steps(value.made.element, indices)
        return steps and (known[0] + steps[0] + sum(map(mul, indices, steps[1]))) % (1 << bits)
    fold = None if value.type.lanes else folder(value.made)
    result = fold(*known) if fold else None
    return None if result is None else result % (1 << bits)


def _members(subject: Subject, variable: Variable, placed: list[tuple[int, Piece]], size: int) -> list[Value]:
    """An address always takes eight bytes. A narrower one may, if nothing else needs them."""
    members, run, end = [], bytearray(), 0

    def close_run() -> None:
        if run:
            members.append(
                Value(ArrayType(len(run), I8), "bytes", 'c"' + "".join(f"\\{b:02X}" for b in run) + '"')
            )
            run.clear()

    for offset, piece in [*placed, (size, b"")]:
        if offset < end and members and not run and piece:
            message = (
                f"the initialiser of {variable.name} has only part of an address, which LLVM 22 cannot write"
            )
            raise subject.refusal(
                message, variable.name_span, "give the address 64 bits, or store it at run time"
            )
        if offset - end > 64:
            close_run()
            members.append(zero(ArrayType(offset - end, I8)))
        else:
            run += bytes(max(0, offset - end))
        if isinstance(piece, bytes):
            run += piece[max(0, end - offset) :]
            end = max(end, offset + len(piece))
        else:
            close_run()
            members.append(_whole_address(subject, variable, piece))
            end = offset + _ADDRESS_BYTES
    close_run()
    return members


def _whole_address(subject: Subject, variable: Variable, value: Value) -> Value:
    """A constant of 64 bits whose low bits are the value."""
    if subject.layout.bits(value.type) == 8 * _ADDRESS_BYTES and not value.type.lanes:
        return value
    if value.type.space is not None:
        return Value(I64, "other", f"ptrtoint ({value} to i64)")
    operation = value.made if isinstance(value.made, Operation) and 0 < value.type.bits < 64 else None
    if operation and operation.opcode in ("ptrtoint", "ptrtoaddr"):
        return Value(I64, "other", f"ptrtoint ({value.parts[0]} to i64)")
    if operation and operation.opcode == "trunc":
        return _whole_address(subject, variable, value.parts[0])
    if operation and operation.opcode in ("add", "sub") and value.parts[1].integer is not None:
        address = _whole_address(subject, variable, value.parts[0])
        return Value(I64, "other", f"{operation.opcode} ({address}, i64 {value.parts[1].integer})")
    message = f"the initialiser of {variable.name} computes with an address in a way that PTX cannot"
    raise subject.refusal(message, variable.name_span, "store it at run time")
