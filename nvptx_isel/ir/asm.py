"""NVPTX's constraints for inline asm."""

from .layout import read_rules, target_layout
from .types import Type

_LETTERS = {
    "i1": "b",
    "i16": "h",
    "half": "h",
    "bfloat": "h",
    "i32": "r",
    "<2 x i16>": "r",
    "<2 x half>": "r",
    "<2 x bfloat>": "r",
    "<4 x i8>": "r",
    "i64": "l",
    "i128": "q",
    "float": "f",
    "double": "d",
}


def constraint(type_: Type, short_ptr: bool) -> str | None:
    """The letter of the register class that holds a type."""
    if type_.space is None:
        return _LETTERS.get(type_)
    return "r" if read_rules(target_layout(short_ptr)).pointer_bits.get(type_.space) == 32 else "l"
