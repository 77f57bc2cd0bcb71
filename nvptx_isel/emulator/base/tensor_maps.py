"""The 128 bytes of a tensor map.

Triton writes some of them itself, so the fields lie where a GPU has them.
"""

from typing import NamedTuple

MAP_BYTES = 128
USED_BYTES = 64
"""A map has nothing in its second half, which is never read."""


class Element(NamedTuple):
    name: str
    ptx: str
    bits: int
    payload: int = 16
    """How many of every 16 bytes in shared memory hold data."""


ELEMENTS = (
    Element("uint8", "u8", 8),
    Element("uint16", "u16", 16),
    Element("uint32", "u32", 32),
    Element("int32", "s32", 32),
    Element("uint64", "u64", 64),
    Element("int64", "s64", 64),
    Element("float16", "f16", 16),
    Element("float32", "f32", 32),
    Element("float32_ftz", "f32", 32),
    Element("float64", "f64", 64),
    Element("bfloat16", "bf16", 16),
    Element("tf32", "f32", 32),
    Element("tf32_ftz", "f32", 32),
    Element("b4x16", "b4", 4),
    Element("b4x16_p64", "b4", 4, 8),
    Element("b6x16_p32", "b6", 6, 12),
)
"""Numbered as in `tensormap.replace`."""
TYPE_CODES = (*range(11), 7, 8, 11, 12, 13)
IS_TF32 = tuple(int(element.name.startswith("tf32")) for element in ELEMENTS)
"""For each of them, the fields `TYPE` and `TF32`."""
SWIZZLES = 0, 32, 64, 128, 96
ATOMS = "16B", "32B", "32B_flip_8B", "64B"
INTERLEAVES = 0, 16, 32
MODES = "tile", "im2col", "im2col::w", "im2col::w::128"
CORNER_BITS = 0, 0, 0, 16, 8, 5
"""Of an im2col map, by its rank. The modes of W alone have one corner of 16 bits."""

Field = tuple[int, int]
"""The first bit and the width. A field with a value for each dimension repeats."""
ADDRESS = 0, 64
IM2COL = 64, 1
TYPE = 71, 4
INTERLEAVE = 75, 2
SWIZZLE = 77, 2
FILLS_NAN = 79, 1
TF32 = 80, 1
PROMOTION = 81, 2
ATOM = 83, 2
LARGE = 85, 1
STRIDE = 96, 32
STRIDE_TOP = 224, 4
"""The two count in 16 bytes. Axis 0 is the stride of dimension 1."""
LOWER_CORNER = 448
UPPER_CORNER = 464
"""Their first bits."""
# These hold their number less one.
RANK = 68, 3
SIZE = 256, 32
STEP = 416, 3
BOX = 440, 8
PIXELS = 480, 10
# These are our own.
SWIZZLE_96 = 86, 1
WIDE = 87, 2


class Bits:
    def __init__(self, raw: bytes = bytes(MAP_BYTES)) -> None:
        self._number = int.from_bytes(raw, "little")

    def __bytes__(self) -> bytes:
        return self._number.to_bytes(MAP_BYTES, "little")

    def put(self, field: Field, value: int, axis: int = 0) -> None:
        first, width = field
        start = first + axis * width
        mask = (1 << width) - 1
        self._number = self._number & ~(mask << start) | (value & mask) << start

    def put_stride(self, stride: int, axis: int) -> None:
        """In bytes."""
        self.put(STRIDE, stride >> 4, axis)
        self.put(STRIDE_TOP, stride >> 36, axis)

    def put_element(self, number: int) -> None:
        self.put(TYPE, TYPE_CODES[number])
        self.put(TF32, IS_TF32[number])

    def put_swizzle(self, number: int) -> None:
        self.put(SWIZZLE, number)
        self.put(SWIZZLE_96, SWIZZLES[number] == 96)
