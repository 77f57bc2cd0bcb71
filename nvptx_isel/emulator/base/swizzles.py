"""How copies and tensor cores permute shared memory. It depends on the address alone."""

from .arrays import Array

_MASKS = {0: 0, 32: 1, 96: 1, 64: 3, 128: 7}


def swizzled(addresses: Array, span: int, atom: str = "16B") -> Array:
    """`span` is in bytes, and `atom` is what moves as one."""
    if not span:
        return addresses
    lines = addresses >> 7
    if atom == "16B":
        flips = (lines & _MASKS[span]) << 4
    elif atom == "64B":
        flips = (lines & 1) << 6
    elif atom == "32B":
        flips = (lines & 3) << 5
    else:
        flips = (lines & 3) << 5 | (lines & 1) << 3
    return addresses ^ flips
