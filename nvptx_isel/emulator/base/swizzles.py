"""How copies and tensor cores permute shared memory. It depends on the address alone."""

from enum import IntEnum

from ..native import inlined


class Atom(IntEnum):
    """What moves as one. They are numbered as in a tensor map."""

    BYTES_16 = 0
    BYTES_32 = 1
    BYTES_32_FLIP_8 = 2
    BYTES_64 = 3


@inlined
def swizzled(address: int, span: int, atom: int) -> int:
    """`span` is in bytes."""
    line = address >> 7
    if not span:
        return address
    if atom == Atom.BYTES_16:
        mask = 1 if span == 96 else span // 16 - 1
        return address ^ (line & mask) << 4
    if atom == Atom.BYTES_64:
        return address ^ (line & 1) << 6
    if atom == Atom.BYTES_32:
        return address ^ (line & 3) << 5
    return address ^ ((line & 3) << 5 | (line & 1) << 3)
