"""Integers of any width in memory, and in the bits of a word."""

from ..native import U8, U16, U32, inlined, native
from ..native.primitives import pointer, unsigned_shift


@inlined
def low_bits(count: int) -> int:
    """A mask of 1 to 64 bits."""
    return unsigned_shift(-1, 64 - count)


@inlined
def extended(value: int, sign: int) -> int:
    """`sign` is the mask of the sign bit, or 0 for an unsigned number."""
    return (value ^ sign) - sign


@inlined
def load_word(address: int, size: int) -> int:
    """Of 1, 2, 4 or 8 bytes."""
    if size == 4:
        return pointer(U32, address)[0]
    if size == 8:
        return pointer(int, address)[0]
    return pointer(U16, address)[0] if size == 2 else pointer(U8, address)[0]


@inlined
def store_word(address: int, size: int, value: int) -> None:
    if size == 4:
        pointer(U32, address)[0] = value
    elif size == 8:
        pointer(int, address)[0] = value
    elif size == 2:
        pointer(U16, address)[0] = value
    else:
        pointer(U8, address)[0] = value


@inlined
def load_bits(address: int, start: int, bits: int) -> int:
    """Some bits of an array that is packed from the lowest bit. It may read 7 bytes past them."""
    return unsigned_shift(pointer(int, address + (start >> 3))[0], start & 7) & low_bits(bits)


@native
def has_set_bits(address: int, size: int) -> bool:
    found = 0
    for index in range(size >> 3):
        found |= pointer(int, address)[index]
    for index in range(size & -8, size):
        found |= pointer(U8, address)[index]
    return found != 0


@native
def widen_chunk(address: int, bits: int, shift: int) -> None:
    """16 narrow elements are packed at the start of 16 bytes. This gives each a byte, in place."""
    data = pointer(U8, address)
    for index in range(15, -1, -1):
        start = index * bits
        pair = data[start >> 3] | data[(start >> 3) + 1] << 8
        data[index] = (pair >> (start & 7) & low_bits(bits)) << shift
