"""NVPTX's inline-asm constraints."""

from __future__ import annotations

from .syntax import address_space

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
_TENSOR_MEMORY = 6
SHORT_SPACES = 3, 4, 5, 7
"""The address spaces whose pointers the short-pointer option makes 32 bits wide."""


def pointer_bytes(space: int, short_ptr: bool) -> int:
    return 4 if space == _TENSOR_MEMORY or (short_ptr and space in SHORT_SPACES) else 8


def constraint(type_: str, short_ptr: bool) -> str | None:
    """The letter of the register class that holds a type."""
    space = address_space(type_)
    if space is None:
        return _LETTERS.get(type_)
    return "r" if pointer_bytes(space, short_ptr) == 4 else "l"
