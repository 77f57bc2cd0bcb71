"""`TensorMap`: what `cuTensorMapEncodeTiled` and its siblings take, and what they refuse."""

from collections.abc import Sequence
from typing import Self, TypedDict, TypeVar, Unpack

import numpy as np

from ...diagnostics import did_you_mean, listed, usage_error
from ..base import tensor_maps
from ..base.arrays import Array
from ..base.tensor_maps import ATOMS, CORNER_BITS, ELEMENTS, INTERLEAVES, SWIZZLES, Bits
from ..runtime.settings import whole_number

Choice = TypeVar("Choice")
_NAMES = [element.name for element in ELEMENTS]
_BY_SIZE = {1: "uint8", 2: "uint16", 4: "uint32", 8: "uint64"}


class Fields(TypedDict, total=False):
    """docs/run.md says what each means."""

    swizzle: int
    swizzle_atom: str
    interleave: int
    element_strides: Sequence[int]
    element_type: str
    oob_fill: str
    l2_promotion: int


def _position(name: str, value: Choice, choices: Sequence[Choice]) -> int:
    if value not in choices:
        raise usage_error(f"{name} must be {listed(map(str, choices), 'or')}, not {value!r}")
    return choices.index(value)


def _numbers(name: str, values: object, count: int, least: int, most: int) -> list[int]:
    """From the innermost."""
    if not isinstance(values, Sequence) or len(values) != count:
        raise usage_error(f"{name} must have {count} numbers for this array, and is {values!r}")
    return [whole_number(f"each of {name}", value, least, most) for value in reversed(values)]


class TensorMap:
    """A tiled view of an array. `box` is in NumPy's order."""

    def __init__(self, array: Array, box: Sequence[int], **fields: Unpack[Fields]) -> None:
        self._describe(array, fields)
        self.put_tile(box)

    @classmethod
    def im2col(
        cls,
        array: Array,
        pixels: int,
        channels: int,
        *,
        lower: Sequence[int],
        upper: Sequence[int],
        mode: str = "im2col",
        **fields: Unpack[Fields],
    ) -> Self:
        """On an array of N, (D, H,) W, C. The two modes of W alone take corners of one number."""
        self = cls.__new__(cls)
        self._describe(array, fields)
        self.put_walk(pixels, channels, lower, upper, mode)
        return self

    def put_tile(self, box: Sequence[int]) -> None:
        self._put_box(_numbers("box", box, self._rank, 1, 256))

    def put_walk(
        self, pixels: int, channels: int, lower: Sequence[int], upper: Sequence[int], mode: str
    ) -> None:
        if self._rank < 3:
            raise usage_error(f"an im2col map needs an array of 3 to 5 dimensions, not {self._rank}")
        wide = _position("mode", mode, ("im2col", "w", "w128"))
        if wide and self._swizzle not in (64, 96, 128):
            raise usage_error(f"the mode {mode} needs a swizzle of 64, 96 or 128 bytes")
        if mode == "w128" and self._swizzle == 96:
            raise usage_error("the mode w128 does not take the swizzle of 96 bytes")
        bits = 16 if wide else CORNER_BITS[self._rank]
        reach = 1 << bits - 1
        count = 1 if wide else self._rank - 2
        corners = [
            _numbers(name, given, count, -reach, reach - 1)
            for name, given in (("lower", lower), ("upper", upper))
        ]
        for axis, (low, high) in enumerate(zip(*corners, strict=True)):
            if self._sizes[axis + 1] + high <= low:
                raise usage_error(f"the corners {low} and {high} leave no pixel along {'WHD'[axis]}")
            self._bits.put((tensor_maps.LOWER_CORNER, bits), low, axis)
            self._bits.put((tensor_maps.UPPER_CORNER, bits), high, axis)
        self._bits.put(tensor_maps.IM2COL, 1)
        self._bits.put(tensor_maps.WIDE, wide)
        self._bits.put(tensor_maps.PIXELS, whole_number("pixels", pixels, 1, 1024) - 1)
        self._put_box([whole_number("channels", channels, 1, 256)])

    def encode(self, address: int) -> bytes:
        """The map, for an array at that address."""
        bits = Bits(bytes(self._bits))
        bits.put(tensor_maps.ADDRESS, address)
        return bytes(bits)

    def _describe(self, array: Array, fields: Fields) -> None:
        for name in sorted(fields.keys() - Fields.__optional_keys__):
            raise usage_error(
                f"a tensor map has no field {name!r}", *did_you_mean(name, Fields.__optional_keys__)
            )
        if not isinstance(array, np.ndarray) or array.itemsize not in _BY_SIZE:
            raise usage_error("a tensor map needs a NumPy array whose elements have 1, 2, 4 or 8 bytes")
        self.array, self._bits = array, Bits()
        name = array.dtype.name if array.dtype.name in _NAMES else _BY_SIZE[array.itemsize]
        number = _position("element_type", fields.get("element_type", name), _NAMES)
        self._element, self._interleave = ELEMENTS[number], fields.get("interleave", 0)
        self._swizzle, atom = fields.get("swizzle", 0), fields.get("swizzle_atom", "16B")
        is_nan = _position("oob_fill", fields.get("oob_fill", "zero"), ("zero", "nan"))
        self._bits.put_element(number)
        self._bits.put_swizzle(_position("swizzle", self._swizzle, SWIZZLES))
        self._bits.put(tensor_maps.ATOM, _position("swizzle_atom", atom, ATOMS))
        self._bits.put(tensor_maps.INTERLEAVE, _position("interleave", self._interleave, INTERLEAVES))
        self._bits.put(
            tensor_maps.PROMOTION, _position("l2_promotion", fields.get("l2_promotion", 0), (0, 64, 128, 256))
        )
        self._bits.put(tensor_maps.FILLS_NAN, is_nan)
        if max(8, self._element.bits) != 8 * array.itemsize:
            raise usage_error(f"elements of {self._element.name} do not fit an array of {array.dtype.name}")
        if is_nan and "f" not in self._element.ptx:
            raise usage_error(
                f"only floats can be filled with NaN, and the elements are {self._element.name}"
            )
        if atom != "16B" and self._swizzle != 128:
            raise usage_error(f"the atom {atom} needs a swizzle of 128 bytes")
        if self._interleave == 32 and self._swizzle != 32:
            raise usage_error("an interleave of 32 bytes needs a swizzle of 32")
        self._check_narrow_and_wide(atom)
        self._put_dimensions()
        steps = fields.get("element_strides", [1] * self._rank)
        for axis, step in enumerate(_numbers("element_strides", steps, self._rank, 1, 8)):
            self._bits.put(tensor_maps.STEP, step - 1, axis)

    def _check_narrow_and_wide(self, atom: str) -> None:
        """The rules on padded elements, and on the swizzle of 96 bytes."""
        name = self._element.name
        is_padded = self._element.payload < 16
        if is_padded and (atom == "32B_flip_8B" or self._swizzle == 96):
            raise usage_error(
                f"elements of {name} take neither the swizzle of 96 bytes nor the one that flips"
            )
        if self._interleave and (is_padded or self._swizzle == 96):
            raise usage_error(
                f"an interleave cannot go with {name if is_padded else 'the swizzle of 96 bytes'}"
            )

    def _geometry(self) -> tuple[Sequence[int], Sequence[int]]:
        """The shape, and the strides in bytes."""
        return self.array.shape, self.array.strides

    def _put_dimensions(self) -> None:
        (sizes, strides), unit = (list(reversed(one)) for one in self._geometry()), self.array.itemsize
        if self._interleave:
            if not sizes or sizes[0] * unit != self._interleave or strides[0] != unit:
                raise usage_error(
                    f"the last axis of an interleaved array must be {self._interleave} adjacent bytes"
                )
            sizes, strides, unit = sizes[1:], strides[1:], self._interleave
        self._rank = whole_number("the rank of a tensor map", len(sizes), 3 if self._interleave else 1, 5)
        if sizes[0] > 1 and strides[0] != unit:
            raise usage_error("the elements along the last axis of a tensor map's array must be adjacent")
        if self._element.bits < 8:
            sizes[0], multiple = sizes[0] * 8 // self._element.bits, 2 if self._element.payload == 16 else 128
            if sizes[0] % multiple:
                raise usage_error(
                    f"a row of {self._element.name} must have a multiple of {multiple} elements"
                )
        self._bits.put(tensor_maps.RANK, self._rank - 1)
        self._sizes = sizes
        for axis, size in enumerate(sizes):
            self._bits.put(
                tensor_maps.SIZE,
                whole_number("each size of a tensor map's array", size, 1, 1 << 32) - 1,
                axis,
            )
        alignment = self.alignment = 32 if self._interleave == 32 or self._element.payload < 16 else 16
        for axis, (size, stride) in enumerate(zip(sizes[1:], strides[1:], strict=True)):
            if size > 1 and (stride % alignment or not 0 <= stride < 1 << 40):
                message = (
                    f"each stride of a tensor map must be a multiple of {alignment} bytes, "
                    f"and one is {stride}"
                )
                raise usage_error(message, "pad the rows of the array, and pass a slice of it")
            self._bits.put_stride(max(0, stride), axis)

    def _put_box(self, box: list[int]) -> None:
        bits = box[0] * self._element.bits
        if self._element.payload < 16 and box[0] != 128:
            raise usage_error(f"a row of a box of {self._element.name} must have 128 elements, not {box[0]}")
        if not self._interleave and bits % 128:
            raise usage_error(f"a row of the box must be a multiple of 16 bytes, and has {bits / 8:g}")
        length = bits * 2 // self._element.payload
        if not self._interleave and 0 < self._swizzle < length:
            raise usage_error(
                f"a row of the box has {length} bytes, which is more than the swizzle of {self._swizzle}"
            )
        for axis, extent in enumerate(box):
            self._bits.put(tensor_maps.BOX, extent - 1, axis)
