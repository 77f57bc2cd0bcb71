"""The 128 bytes of a tensor map.

Triton writes some of them itself, so the tiled fields lie where a GPU has them.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

MAP_BYTES = 128
TILED_BYTES = 64
"""A tiled map has nothing in its second half, which is never read."""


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
_TYPE_CODES = (*((code, 0) for code in range(11)), (7, 1), (8, 1), (11, 0), (12, 0), (13, 0))
"""For each of them, the fields `type` and `tf32`."""
SWIZZLES = 0, 32, 64, 128, 96
ATOMS = "16B", "32B", "32B_flip_8B", "64B"
INTERLEAVES = 0, 16, 32
MODES = "tile", "im2col", "im2col::w", "im2col::w::128"

# The first bit and the width. A field with a value for each dimension repeats. `swizzle_96` and the layout
# from bit 640 are our own.
_FIELDS = {
    "address": (0, 64),
    "im2col": (64, 1),
    "rank": (68, 3),
    "type": (71, 4),
    "interleave": (75, 2),
    "swizzle": (77, 2),
    "nan": (79, 1),
    "tf32": (80, 1),
    "promotion": (81, 2),
    "atom": (83, 2),
    "large": (85, 1),
    "swizzle_96": (86, 1),
    "stride": (96, 32),
    "stride_top": (224, 4),
    "size": (256, 32),
    "step": (416, 3),
    "box": (440, 8),
    "lower": (640, 16),
    "upper": (688, 16),
    "pixels": (736, 16),
    "wide": (752, 2),
}
_LESS_ONE = "rank", "size", "step", "box"


class Bits:
    def __init__(self, raw: bytes = bytes(MAP_BYTES)) -> None:
        self._number = int.from_bytes(raw, "little")

    def __bytes__(self) -> bytes:
        return self._number.to_bytes(MAP_BYTES, "little")

    def get(self, field: str, axis: int = 0) -> int:
        start, width = _FIELDS[field]
        return (self._number >> start + axis * width & (1 << width) - 1) + (field in _LESS_ONE)

    def signed(self, field: str, axis: int) -> int:
        return (self.get(field, axis) ^ 0x8000) - 0x8000

    def put(self, field: str, value: int, axis: int = 0) -> None:
        start, width = _FIELDS[field]
        start, mask = start + axis * width, (1 << width) - 1
        self._number = self._number & ~(mask << start) | (value - (field in _LESS_ONE) & mask) << start

    def put_stride(self, stride: int, axis: int) -> None:
        """In bytes. Axis 0 is the stride of dimension 1."""
        self.put("stride", stride >> 4, axis)
        self.put("stride_top", stride >> 36, axis)

    def put_element(self, number: int) -> None:
        self.put("type", _TYPE_CODES[number][0])
        self.put("tf32", _TYPE_CODES[number][1])

    def put_swizzle(self, number: int) -> None:
        self.put("swizzle", number)
        self.put("swizzle_96", SWIZZLES[number] == 96)


@dataclass(frozen=True)
class Descriptor:
    """A map, read. Dimensions go from the innermost."""

    address: int
    element: Element
    mode: str
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    """Of all dimensions but the innermost, in bytes."""
    box: tuple[int, ...]
    steps: tuple[int, ...]
    interleave: int
    swizzle: int
    atom: str
    fills_nan: bool
    lower: tuple[int, ...]
    upper: tuple[int, ...]
    pixels: int

    @property
    def element_bits(self) -> int:
        """An interleaved tensor counts in whole slices."""
        return 8 * self.interleave or self.element.bits


@lru_cache(maxsize=256)
def read_descriptor(raw: bytes) -> Descriptor | None:
    """None if the bytes are not those of a map."""
    bits = Bits(raw)
    rank, code = bits.get("rank"), (bits.get("type"), bits.get("tf32"))
    if rank > 5 or code not in _TYPE_CODES or bits.get("interleave") == 3 or bits.get("wide") == 3:
        return None
    return Descriptor(
        address=(bits.get("address") + (1 << 63)) % (1 << 64) - (1 << 63),
        element=ELEMENTS[_TYPE_CODES.index(code)],
        mode=MODES[1 + bits.get("wide")] if bits.get("im2col") else "tile",
        sizes=tuple(bits.get("size", axis) for axis in range(rank)),
        strides=tuple(
            bits.get("stride", axis) << 4 | bits.get("stride_top", axis) << 36 for axis in range(rank - 1)
        ),
        box=tuple(bits.get("box", axis) for axis in range(rank)),
        steps=tuple(bits.get("step", axis) for axis in range(rank)),
        interleave=INTERLEAVES[bits.get("interleave")],
        swizzle=96 if bits.get("swizzle_96") else SWIZZLES[bits.get("swizzle")],
        atom=ATOMS[bits.get("atom")],
        fills_nan=bool(bits.get("nan")),
        lower=tuple(bits.signed("lower", axis) for axis in range(rank - 2)),
        upper=tuple(bits.signed("upper", axis) for axis in range(rank - 2)),
        pixels=bits.get("pixels"),
    )
