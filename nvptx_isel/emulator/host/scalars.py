"""The bytes of an argument that is passed by value. It keeps its value, or is refused."""

import math
from numbers import Integral

import numpy as np

from ...diagnostics import counted, usage_error
from ...ptx.declarations import Declaration, type_bytes
from ...ptx.module import Function
from ..numbers.formats import FORMATS, code_of, value_of

UNKNOWN = ""
"""The type of a parameter that the PTX declares as mere bits."""
_FORMATS = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}
_FLOAT_TYPES = {ptx: ir for ir, ptx in _FORMATS.items()}
_FLOAT_OF_SIZE = {2: "half", 4: "float", 8: "double"}


def types_in_ptx(kernel: Function) -> list[str]:
    """Of each parameter, as the IR spells it: from its declaration, or else from the use of its value."""
    return [_ir_type(one.type, one.size) or _type_by_use(kernel, one) for one in kernel.parameters]


def _ir_type(word: str, size: int) -> str:
    if type_bytes(word) != size:
        return UNKNOWN
    return f"i{8 * size}" if word[0] in "su" else _FLOAT_TYPES.get(word, UNKNOWN)


def _type_by_use(kernel: Function, parameter: Declaration) -> str:
    """That of all the instructions which read its register, if they agree."""
    statements = kernel.body.statements
    loads = [one for one in statements if one.opcode.startswith("ld.param") and parameter.name in one.text]
    registers = {one.operands.values[0] for one in loads if one.operands.values[1:] == (parameter.name,)}
    readers = [one for one in statements if registers.intersection(one.operands.values[1:])]
    arithmetic = [one for one in readers if "[" not in one.operands.shape]
    types = {_ir_type(one.words[-1], parameter.size) for one in arithmetic} - {UNKNOWN}
    return types.pop() if len(types) == 1 else UNKNOWN


def can_hold_an_address(type_: str) -> bool:
    return type_ in (UNKNOWN, "i64") or type_.startswith("ptr")


def scalar_bytes(value: object, type_: str, size: int, name: str) -> bytes:
    """`type_` and `size` are the parameter's. Bytes and structured scalars are passed as they are."""
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if isinstance(value, np.void) and not value.dtype.hasobject and value.dtype.isbuiltin != 2:
        return value.tobytes()
    number = _number(value)
    is_integer_type = type_[:1] == "i" or type_.startswith("ptr")
    if number is not None and type_ in _FORMATS:
        return _float_bytes(number, type_, name)
    if number is not None and is_integer_type:
        return _integer_bytes(number, int(type_[1:]) if type_[0] == "i" else 8 * size, size, name)
    if isinstance(value, np.generic) and number is not None and value.itemsize == size:
        return value.tobytes()
    if isinstance(number, int) and type_ == UNKNOWN:
        return _integer_bytes(number, 8 * size, size, name)
    if number is not None and type_ == UNKNOWN and size in _FLOAT_OF_SIZE:
        return _float_bytes(number, _FLOAT_OF_SIZE[size], name)
    kinds = "a NumPy array, a TensorMap, a number, None, bytes or a structured scalar"
    advice = f"pass {kinds}" if number is None else "pass bytes or a structured scalar"
    raise usage_error(
        f"{name} is a {type(value).__name__}, for {type_[:80] or counted(size, 'byte')}", advice
    )


def _number(value: object) -> int | float | None:
    if isinstance(value, Integral | np.bool_):
        return int(value)
    is_narrow_float = isinstance(value, np.generic) and value.dtype.isbuiltin == 2
    return float(value) if isinstance(value, float | np.floating) or is_narrow_float else None  # type: ignore[arg-type]


def _integer_bytes(number: int | float, bits: int, size: int, name: str) -> bytes:
    if isinstance(number, float) and not number.is_integer():
        raise usage_error(f"{name} is {number}, and its parameter is an integer")
    if not -(1 << bits - 1) <= number < 1 << bits:
        raise usage_error(f"{name} is {number}, which does not fit in its {counted(bits, 'bit')}")
    return (int(number) % (1 << bits)).to_bytes(size, "little")


def _float_bytes(number: int | float, type_: str, name: str) -> bytes:
    """Rounding keeps a value, and overflow or underflow to zero does not."""
    is_beyond_doubles = isinstance(number, int) and number.bit_length() > 1023
    wide = math.inf if is_beyond_doubles else float(number)
    form = FORMATS[_FORMATS[type_]]
    code = code_of(form, wide)
    rounded = value_of(form, code)
    if is_beyond_doubles or math.isinf(rounded) != math.isinf(wide) or (rounded == 0) != (wide == 0):
        raise usage_error(f"{name} is {wide:g}, which is out of the range of a {type_}")
    return (code % (1 << form.bits)).to_bytes(form.bits // 8, "little")
