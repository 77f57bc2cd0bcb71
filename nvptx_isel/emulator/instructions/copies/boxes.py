"""A tensor map as native code reads it, and which bytes of its tensor a copy moves."""

from enum import IntEnum

from ...base import tensor_maps
from ...base.tensor_maps import CORNER_BITS, ELEMENTS, INTERLEAVES, IS_TF32, SWIZZLES, TYPE_CODES
from ...native import Pointer, Struct, inline, inlined, native
from ...native.primitives import pointer, unsigned_shift
from ...numbers.packing import extended, low_bits

MOST_RANK = 5
OUTSIDE = -1 << 63
_HALO_PERIOD = 32
_BITS = tuple(element.bits for element in ELEMENTS)
_PAYLOADS = tuple(element.payload for element in ELEMENTS)


class Mode(IntEnum):
    """The first four are those that a map may be made for."""

    TILE = 0
    IM2COL = 1
    IM2COL_W = 2
    IM2COL_W_128 = 3
    FOUR_ROWS = 4


class Descriptor(Struct):
    """Dimensions go from the innermost."""

    start: int
    element: int
    bits: int
    """Of an element. An interleaved tensor counts in whole slices."""
    payload: int
    mode: int
    """A `Mode`."""
    rank: int
    interleave: int
    swizzle: int
    atom: int
    """An `Atom`."""
    fills_nan: bool
    pixels: int
    sizes: Pointer[int] = inline(MOST_RANK)
    strides: Pointer[int] = inline(MOST_RANK)
    """In bytes. The innermost dimension has none."""
    counts: Pointer[int] = inline(MOST_RANK)
    """The elements of a tile. The innermost dimension has no step, unless it is interleaved."""
    steps: Pointer[int] = inline(MOST_RANK)
    lower: Pointer[int] = inline(MOST_RANK)
    upper: Pointer[int] = inline(MOST_RANK)
    """The corners of an im2col map."""


class Box(Struct):
    """One copy."""

    map: Descriptor = inline()
    mode: int
    """A `Mode`."""
    coordinates: Pointer[int] = inline(MOST_RANK)
    offsets: Pointer[int] = inline(MOST_RANK)
    halo: int
    rows: int
    row_bytes: int
    """In the tensor."""


@inlined
def get_field(raw: int, field: tuple[int, int], axis: int) -> int:
    """`raw` is the map's address on the host."""
    first, width = field
    start = first + axis * width
    return unsigned_shift(pointer(int, raw + (start >> 3))[0], start & 7) & low_bits(width)


@native
def put_field(raw: int, field: tuple[int, int], axis: int, value: int) -> None:
    first, width = field
    start = first + axis * width
    word = pointer(int, raw + (start >> 3))
    mask = low_bits(width) << (start & 7)
    word[0] = word[0] & ~mask | value << (start & 7) & mask


@native
def read_descriptor(raw: int, descriptor: Descriptor) -> bool:
    """Gives whether the bytes are those of a map."""
    descriptor.element = -1
    for number in range(len(ELEMENTS)):
        if TYPE_CODES[number] == get_field(raw, tensor_maps.TYPE, 0) and IS_TF32[number] == get_field(
            raw, tensor_maps.TF32, 0
        ):
            descriptor.element = number
    descriptor.rank = get_field(raw, tensor_maps.RANK, 0) + 1
    interleave = get_field(raw, tensor_maps.INTERLEAVE, 0)
    wide = get_field(raw, tensor_maps.WIDE, 0)
    if descriptor.element < 0 or descriptor.rank > MOST_RANK or interleave == 3 or wide == 3:
        return False
    descriptor.start = get_field(raw, tensor_maps.ADDRESS, 0)
    descriptor.interleave = INTERLEAVES[interleave]
    descriptor.bits = 8 * descriptor.interleave if interleave else _BITS[descriptor.element]
    descriptor.payload = _PAYLOADS[descriptor.element]
    descriptor.mode = Mode.IM2COL + wide if get_field(raw, tensor_maps.IM2COL, 0) else Mode.TILE
    descriptor.swizzle = (
        96 if get_field(raw, tensor_maps.SWIZZLE_96, 0) else SWIZZLES[get_field(raw, tensor_maps.SWIZZLE, 0)]
    )
    descriptor.atom = get_field(raw, tensor_maps.ATOM, 0)
    descriptor.fills_nan = get_field(raw, tensor_maps.FILLS_NAN, 0) != 0
    descriptor.pixels = get_field(raw, tensor_maps.PIXELS, 0) + 1
    for axis in range(descriptor.rank):
        descriptor.sizes[axis] = get_field(raw, tensor_maps.SIZE, axis) + 1
        descriptor.steps[axis] = get_field(raw, tensor_maps.STEP, axis) + 1
        step = descriptor.steps[axis] if axis or interleave else 1
        descriptor.counts[axis] = get_field(raw, tensor_maps.BOX, axis) // step + 1
        if axis:
            low = get_field(raw, tensor_maps.STRIDE, axis - 1)
            descriptor.strides[axis] = low << 4 | get_field(raw, tensor_maps.STRIDE_TOP, axis - 1) << 36
    bits = CORNER_BITS[descriptor.rank] if descriptor.mode == Mode.IM2COL else 16
    for axis in range(1, walked_axes(descriptor) + 1):
        descriptor.lower[axis] = extended(
            get_field(raw, (tensor_maps.LOWER_CORNER, bits), axis - 1), 1 << bits - 1
        )
        descriptor.upper[axis] = extended(
            get_field(raw, (tensor_maps.UPPER_CORNER, bits), axis - 1), 1 << bits - 1
        )
    return True


@inlined
def walked_axes(descriptor: Descriptor) -> int:
    """How many of W, H and D an im2col copy walks along."""
    if descriptor.mode == Mode.TILE or descriptor.rank < 3:
        return 0
    return descriptor.rank - 2 if descriptor.mode == Mode.IM2COL else 1


@inlined
def last_position(descriptor: Descriptor, axis: int) -> int:
    """Of a filter. The first is the lower corner."""
    return descriptor.sizes[axis] - 1 + descriptor.upper[axis]


@native
def count_rows(box: Box) -> int:
    if box.mode == Mode.FOUR_ROWS:
        return 4
    if box.mode == Mode.IM2COL_W_128:
        return 128 // _HALO_PERIOD * (_HALO_PERIOD + box.halo)
    if box.mode != Mode.TILE:
        return box.map.pixels + box.halo
    rows = 1
    for axis in range(1, box.map.rank):
        rows *= box.map.counts[axis]
    return rows


@native
def row_address(box: Box, row: int) -> int:
    """Where a row of the tensor starts, or `OUTSIDE`.

    The walk of im2col goes along W to the end of the bounding box, and then on to the next H, D and N.
    """
    descriptor = box.map
    carry = row
    if box.mode == Mode.IM2COL_W_128:
        carry = row // (_HALO_PERIOD + box.halo) * _HALO_PERIOD + row % (_HALO_PERIOD + box.halo)
    address = descriptor.start
    for axis in range(1, descriptor.rank):
        position = box.coordinates[axis]
        step = descriptor.steps[axis]
        if box.mode == Mode.FOUR_ROWS:
            position = box.coordinates[1 + row]
        elif box.mode == Mode.TILE:
            position += carry % descriptor.counts[axis] * step
            carry //= descriptor.counts[axis]
        elif axis <= walked_axes(descriptor):
            beyond = carry - (last_position(descriptor, axis) - position) // step - 1
            period = (last_position(descriptor, axis) - descriptor.lower[axis]) // step + 1
            position = (
                position + carry * step if beyond < 0 else descriptor.lower[axis] + beyond % period * step
            )
            position += box.offsets[axis]
            carry = 0 if beyond < 0 else beyond // period + 1
        elif axis == descriptor.rank - 1:
            position += carry
        if not 0 <= position < descriptor.sizes[axis]:
            return OUTSIDE
        address += position * descriptor.strides[axis]
    return address
