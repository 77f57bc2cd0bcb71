"""The types of the elements of matrices, and A and B as a tensor core holds them."""

from ..native import U8, U32, Float32, Pointer, Struct, inline, inlined, native
from ..native.primitives import (
    address_of,
    copy_bytes,
    double_bits,
    double_of,
    fill_bytes,
    local_copy,
    pointer,
    single_bits,
    single_of,
    temporary_array,
    to_single,
)
from .formats import FORMATS, INFINITY, SINGLE_INFINITY, Format, decode_single, power_of_two
from .packing import extended, has_set_bits, low_bits

MOST_ROWS = 256
MOST_K = 256
PANEL = 16
"""Rows that the host's vector instructions work on at once."""
PITCH = MOST_ROWS + PANEL
ZERO_K = MOST_K
"""At this K, every row of a factor has a zero."""
_ELEMENTS = (ZERO_K + 1) * PITCH
_MOST_CHUNKS = MOST_ROWS * MOST_K // 2
_MODERATE = 2.0**48
_SMALL = 256.0
_INTEGER_BITS = {"b1": 1, "u4": 4, "s4": 4, "u8": 8, "s8": 8, "s1z4m11": 16, "s32": 32}


class ElementType(Struct):
    form: Format = inline()
    """It is all zeros for an integer."""
    bits: int
    sign: int
    is_sign_and_magnitude: bool


def _element_type(name: str) -> ElementType:
    if name in FORMATS:
        return ElementType(form=FORMATS[name], bits=FORMATS[name].bits)
    bits = _INTEGER_BITS[name]
    return ElementType(bits=bits, sign=(name[0] == "s") << bits - 1, is_sign_and_magnitude=name == "s1z4m11")


ELEMENT_TYPES = {name: _element_type(name) for name in [*FORMATS, *_INTEGER_BITS]}


@inlined
def single_power(value: Float32) -> Float32:
    """2 to the exponent of a normal number."""
    return single_of(single_bits(value) & SINGLE_INFINITY)


@inlined
def double_power(value: float) -> float:
    return double_of(double_bits(value) & INFINITY)


@inlined
def unless_whole(value: Float32, limit: Float32) -> int:
    """Some bits, unless the size of a value is a whole number up to a limit of at most 2^22."""
    rounded = min(abs(value), limit) + 2.0**23 - 2.0**23
    return single_bits(rounded - abs(value))


@inlined
def value_of_integer(type_: ElementType, code: int) -> float:
    if type_.is_sign_and_magnitude:
        return float(-(code & 0x7FF) if code & type_.sign else code & 0x7FF)
    return float(extended(code & low_bits(type_.bits), type_.sign))


@inlined
def place_of(row: int, k: int) -> int:
    """The index of an element in the arrays of a `Factor`."""
    return k * PITCH + row


@inlined
def _is_immoderate(power: float) -> bool:
    return (power > _MODERATE) | (0.0 < power < 1 / _MODERATE)


class Factor(Struct):
    """A or B, each with K along its rows.

    The arrays come first, so that they start on a line of the cache.
    """

    singles: Pointer[Float32] = inline(_ELEMENTS)
    single_powers: Pointer[Float32] = inline(_ELEMENTS)
    """The values, and 2 to the exponent of each.

    They are exact but for f64, and for what scales make immoderate.
    """
    doubles: Pointer[float] = inline(_ELEMENTS)
    double_powers: Pointer[float] = inline(_ELEMENTS)
    """The same, once `widen` has run."""
    is_unwritten: Pointer[U8] = inline(MOST_ROWS)
    """For each row."""
    rows: int
    k: int
    is_wide: bool
    is_moderate: bool
    """Whether each power is 0 or between 2^-48 and 2^48."""
    is_small_and_whole: bool
    """Whether each value is a whole number of at most 256."""
    read_at: int
    source: int
    """The time of the `wgmma` that it was read for, or 0; and its descriptor."""
    chunks: Pointer[int] = inline(_MOST_CHUNKS)
    chunk_count: int
    """The addresses that it was last read from, each of 16 bytes of shared memory."""

    @inlined
    def reset(self, k: int) -> None:
        self.k = k
        self.read_at = 0
        self.is_wide = False
        fill_bytes(address_of(self.is_unwritten), 0, MOST_ROWS)

    @inlined
    def codes(self) -> Pointer[U32]:
        """Where elements wait for `decode_codes`."""
        return pointer(U32, address_of(self.singles))

    @inlined
    def put_code(self, row: int, k: int, code: int) -> None:
        self.codes()[place_of(row, k)] = code

    @inlined
    def put_codes(self, first_row: int, k: int, codes: Pointer[U32], rows: int) -> None:
        copy_bytes(address_of(self.singles) + 4 * place_of(first_row, k), address_of(codes), 4 * rows)

    @inlined
    def put_double(self, row: int, k: int, code: int) -> None:
        self.doubles[place_of(row, k)] = double_of(code)
        self.is_wide = True

    @native
    def decode_codes(self, rows: int, type_: ElementType, is_as_half: bool) -> None:
        self.rows = rows
        if not type_.form.bits:
            for k in range(self.k):
                for place in range(place_of(0, k), place_of(rows, k)):
                    self.singles[place] = to_single(value_of_integer(type_, self.codes()[place]))
        elif type_.bits < 64:
            self._decode_floats(type_.form, to_single(power_of_two(-14 if is_as_half else type_.form.lowest)))

    @inlined
    def _decode_floats(self, shared_form: Format, least: Float32) -> None:
        """It works on whole panels."""
        form = local_copy(Format, shared_form)
        rows = self.rows
        for k in range(self.k if rows % PANEL else 0):
            fill_bytes(address_of(self.singles) + 4 * place_of(rows, k), 0, 4 * PANEL // 2)
        immoderate = temporary_array(U32, PANEL)
        excess = temporary_array(U32, PANEL)
        fill_bytes(address_of(immoderate), 0, 4 * PANEL)
        fill_bytes(address_of(excess), 0, 4 * PANEL)
        for k in range(self.k):
            for panel in range(0, rows, PANEL):
                for index in range(PANEL):
                    place = place_of(panel + index, k)
                    value = decode_single(form, single_bits(self.singles[place]))
                    power = max(single_power(value), least) if value != 0.0 else 0.0
                    self.singles[place] = value
                    self.single_powers[place] = min(power, 2.0**127)
                    immoderate[index] |= _is_immoderate(power)
                    excess[index] |= unless_whole(value, _SMALL)
        self.is_moderate = not has_set_bits(address_of(immoderate), 4 * PANEL)
        self.is_small_and_whole = not has_set_bits(address_of(excess), 4 * PANEL)

    @native
    def widen(self) -> None:
        if self.is_wide:
            return
        self.is_wide = True
        for k in range(self.k):
            for place in range(place_of(0, k), place_of(self.rows, k)):
                self.doubles[place] = self.singles[place]
                self.double_powers[place] = self.single_powers[place]

    @inlined
    def is_zero(self, row: int, k: int) -> bool:
        """Before any scale is applied."""
        return self.singles[place_of(row, k)] == 0.0

    @native
    def scale(self, row: int, first: int, count: int, factor: float) -> None:
        self.widen()
        power = min(double_power(factor), 2.0**127)
        self.is_moderate &= power <= _MODERATE
        self.is_small_and_whole &= abs(factor) == 1.0
        for k in range(first, first + count):
            place = place_of(row, k)
            self.doubles[place] *= factor
            self.double_powers[place] *= power
            self.singles[place] = to_single(self.doubles[place])
            self.single_powers[place] = to_single(self.double_powers[place])
            self.is_moderate &= not _is_immoderate(self.double_powers[place])
