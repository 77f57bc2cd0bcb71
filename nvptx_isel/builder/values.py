"""Between llvmlite's types and values and the tables' type names."""

import struct

from llvmlite import ir

from ..diagnostics import listed, usage_error
from ..ir.parse.values import parse_type
from ..tables.signatures import Slot


class _BFloat(ir.Type):  # type: ignore[misc]
    """llvmlite has no such type."""

    def __str__(self) -> str:
        return "bfloat"

    def __repr__(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return str(other) == "bfloat"

    def __hash__(self) -> int:
        return hash("bfloat")


_FLOATS = {"half": ir.HalfType(), "bfloat": _BFloat(), "float": ir.FloatType(), "double": ir.DoubleType()}
_PACKED = {"half": "<e", "float": "<f", "double": "<d"}
# Casts that hold for any pointer. A shared one also widens to a generic one, unless it is to a tensor map.
_WIDENS = {"ptr addrspace(7)": ["ptr addrspace(3)"], "ptr": [f"ptr addrspace({n})" for n in (1, 4, 101)]}


def type_name(type_: ir.Type) -> str:
    """A typed pointer is named as an opaque one."""
    if isinstance(type_, ir.PointerType):
        return f"ptr addrspace({type_.addrspace})" if type_.addrspace else "ptr"
    return str(type_)


def named_type(name: str) -> ir.Type:
    type_ = parse_type(name)
    if type_.space is not None:
        return ir.PointerType(addrspace=type_.space)
    if type_.lanes:
        return ir.VectorType(named_type(type_.scalar), type_.lanes)
    return _FLOATS[name] if name in _FLOATS else ir.IntType(type_.bits)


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


def immediate(label: str, slot: Slot, value: object) -> int:
    """From its number or its label. `evict_last` is enough for `L2::evict_last`."""
    param = slot.param
    if isinstance(value, ir.Constant):
        value = value.constant
    for number in param.values or ():
        name = param.label(number)
        if isinstance(value, int | str) and value in (
            number,
            *([name, name.removeprefix("L2::")] if name else []),
        ):
            return number
    raise usage_error(f"{label} takes {param.choices()}, not {described(value)}")


def fitted(label: str, slot: Slot, value: object) -> ir.Value:
    """A value for a slot. A pointer may still need its cast."""
    if isinstance(value, int) and slot.type.startswith("i"):
        return integer(label, value, slot.type)
    if isinstance(value, int | float) and slot.type in _PACKED:
        try:
            struct.pack(_PACKED[slot.type], float(value))
        except OverflowError:
            raise usage_error(f"{label} is {value}, which does not fit {slot.type}") from None
        return ir.Constant(named_type(slot.type), float(value))
    widened = _WIDENS.get(slot.type, [])
    if slot.type == "ptr" and slot.param.name != "tmap":
        widened = [*widened, "ptr addrspace(3)"]
    if type_of(value) not in (slot.type, *widened):
        types = listed(
            dict.fromkeys([*(slot.param.types if slot.param.overloaded else [slot.type]), *widened]), "or"
        )
        raise usage_error(f"{label} must be {types}, not {described(value)}")
    return value


def check_position(builder: ir.IRBuilder) -> None:
    if not isinstance(builder, ir.IRBuilder) or builder.block is None:
        raise usage_error("the builder must be an llvmlite.ir.IRBuilder that is positioned in a block")


def check_shared(label: str, value: object) -> None:
    if type_of(value) != "ptr addrspace(3)":
        raise usage_error(f"{label} must be ptr addrspace(3), not {described(value)}")


def checked_number(label: str, number: object, least: int, most: int, step: int = 1) -> int:
    if not isinstance(number, int) or not least <= number <= most or number % step:
        kind = "a number" if step == 1 else f"a multiple of {step}"
        raise usage_error(
            f"{label} must be {kind} from {max(least, step) if least else 0} to {most}, "
            f"not {described(number)}"
        )
    return number


def int32(label: str, value: object) -> ir.Value:
    if isinstance(value, int):
        return integer(label, value, "i32")
    if type_of(value) != "i32":
        raise usage_error(f"{label} must be i32, not {described(value)}")
    return value
