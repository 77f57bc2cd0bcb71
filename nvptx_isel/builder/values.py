"""Between llvmlite's types and values and the tables' type names."""

from __future__ import annotations

from llvmlite import ir

from ..diagnostics import usage_error
from ..ir.syntax import address_space


def type_name(type_: ir.Type) -> str:
    """A typed pointer is named as an opaque one."""
    if isinstance(type_, ir.PointerType):
        return f"ptr addrspace({type_.addrspace})" if type_.addrspace else "ptr"
    return str(type_)


def named_type(name: str) -> ir.Type:
    space = address_space(name)
    return ir.IntType(int(name[1:])) if space is None else ir.PointerType(addrspace=space)


def type_of(value: object) -> str | None:
    """None for anything that is not an llvmlite value."""
    type_ = getattr(value, "type", None)
    return type_name(type_) if isinstance(value, ir.Value) and isinstance(type_, ir.Type) else None


def described(value: object) -> str:
    return type_of(value) or repr(value)[:80]


def integer(label: str, number: int, type_: str) -> ir.Constant:
    """A constant that must fit its type, signed or unsigned."""
    bits = int(type_[1:])
    if not -(1 << bits - 1) <= number < 1 << bits:
        raise usage_error(f"{label} is {number}, which does not fit {type_}")
    return ir.Constant(ir.IntType(bits), int(number))


def check_position(builder: ir.IRBuilder) -> None:
    if not isinstance(builder, ir.IRBuilder) or builder.block is None:
        raise usage_error("the builder must be an llvmlite.ir.IRBuilder that is positioned in a block")
