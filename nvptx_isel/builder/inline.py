"""Inline PTX whose constraints come from the types of its values."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from llvmlite import ir

from ..diagnostics import listed, usage_error
from ..ir.asm import constraint
from ..ir.parse.values import parse_type
from ..ir.values import quote
from .authors import signed
from .values import check_position, described, integer, type_name, type_of

_PLACEHOLDER_OR_DOLLAR = re.compile(r"\{\$((?:rw|r|w)?\d+)\}|\$")


class Input(NamedTuple):
    value: ir.Value
    letter: str


def inline_ptx(
    builder: ir.IRBuilder,
    template: str,
    *,
    read: Iterable[ir.Value | int] = (),
    write: Iterable[ir.Type] = (),
    read_write: Iterable[ir.Value] = (),
    pure: bool = False,
    short_ptr: bool = False,
) -> tuple[ir.Value, ...]:
    """Emit `template`, in which `{$r0}`, `{$w0}` and `{$rw0}` stand for the first operand of each list.

    Returns the written values, then the new values of `read_write`. Unless it is `pure`, the
    code keeps its place among memory accesses and is never removed.
    """
    check_position(builder)
    inputs = [literal_or_register(f"r{i}", value, short_ptr) for i, value in enumerate(read)]
    return emit(builder, template, inputs, list(write), list(read_write), pure, short_ptr)


def emit(
    builder: ir.IRBuilder,
    template: str,
    inputs: Sequence[Input],
    written: Sequence[ir.Type] = (),
    updated: Sequence[ir.Value] = (),
    pure: bool = False,
    short_ptr: bool = False,
) -> tuple[ir.Value, ...]:
    # With `&` an output shares no register with an input that the template has yet to read.
    letters = {
        **{f"w{i}": "=&" + _letter_of_type(f"w{i}", type_, short_ptr) for i, type_ in enumerate(written)},
        **{f"rw{i}": "=&" + _letter(f"rw{i}", value, short_ptr) for i, value in enumerate(updated)},
        **{f"r{i}": letter for i, (_, letter) in enumerate(inputs)},
    }
    clobbers = [] if pure else ["~{memory}"]
    ties = [str(len(written) + i) for i in range(len(updated))]  # An input that shares an output's register.
    results = [*written, *(value.type for value in updated)]
    arguments = [*(value for value, _ in inputs), *updated]
    returns = ir.LiteralStructType(results) if len(results) > 1 else results[0] if results else ir.VoidType()
    asm = ir.InlineAsm(
        ir.FunctionType(returns, [value.type for value in arguments]),
        _asm_string(template, list(letters)),
        ",".join([*letters.values(), *ties, *clobbers]),
        side_effect=not pure,
    )
    call = signed(builder.call(asm, arguments, attrs=("nounwind", "readnone" if pure else "convergent")))
    if len(results) > 1:
        return tuple(builder.extract_value(call, i) for i in range(len(results)))
    return (call,) if results else ()


def register(label: str, value: ir.Value, short_ptr: bool) -> Input:
    return Input(value, _letter(label, value, short_ptr))


def literal_or_register(label: str, value: ir.Value | int, short_ptr: bool) -> Input:
    """A literal is widened: LLVM prints it as signed, so an `i16` of 0xFFFF would become -1."""
    number = value if isinstance(value, int) else value.constant if _is_integer(value) else None
    return register(label, value, short_ptr) if number is None else Input(integer(label, number, "i64"), "n")


def _is_integer(value: ir.Value) -> bool:
    """An `i1` is left out, as PTX takes no literal for a predicate."""
    is_literal = isinstance(value, ir.Constant) and isinstance(value.constant, int)
    return is_literal and isinstance(value.type, ir.IntType) and value.type.width > 1


def _letter(label: str, value: ir.Value, short_ptr: bool) -> str:
    if not type_of(value):
        raise usage_error(f"{label} must be an llvmlite value, not {described(value)}")
    return _letter_of_type(label, value.type, short_ptr)


def _letter_of_type(label: str, type_: ir.Type, short_ptr: bool) -> str:
    if not isinstance(type_, ir.Type):
        raise usage_error(f"{label} must be an llvmlite type, such as ir.IntType(32)")
    letter = constraint(parse_type(type_name(type_)), short_ptr)
    if not letter:
        advice = "PTX registers hold i1, i16, i32, i64, i128, half, float, double and pointers"
        raise usage_error(f"{label} is {type_}, which fits no register", advice)
    return letter


def _asm_string(template: str, names: list[str]) -> str:
    """The template as the inside of an IR string. Everything but a placeholder stays text."""

    def replace(found: re.Match[str]) -> str:
        if not found[1]:
            return "$$"
        if found[1] not in names:
            advice = [f"the operands are {listed(f'{{${name}}}' for name in names)}"] if names else []
            raise usage_error(f"the template has {found[0]}, but there is no such operand", *advice)
        return f"${{{names.index(found[1])}}}"

    if "\0" in template:
        raise usage_error("the template has a NUL character")
    return quote(_PLACEHOLDER_OR_DOLLAR.sub(replace, template))[1:-1]
