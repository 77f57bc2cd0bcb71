"""The formats of floats. A code is the bits of a float, as an unsigned integer.

These functions have no loops, and their branches are small, so that LLVM can run them on all lanes at once.
"""

from enum import IntEnum

from ..native import U32, Float32, Struct, entry, inlined
from ..native.primitives import double_bits, double_of, single_bits, single_of, unsigned_shift

INFINITY = 0x7FF << 52
QUIET = 1 << 51
"""Of a double."""
SINGLE_INFINITY = 0xFF << 23
_SINGLE_NORMAL = 1 << 23
"""The code of the least normal f32."""
_FRACTION = (1 << 52) - 1
RANDOM_BITS = 16


class Rounding(IntEnum):
    NEAREST = 0
    ZERO = 1
    DOWN = 2
    UP = 3
    AWAY = 4
    """To the nearest, and at a tie away from zero."""
    STOCHASTIC = 5


ROUNDINGS = {"rn": Rounding.NEAREST, "rz": Rounding.ZERO, "rm": Rounding.DOWN, "rp": Rounding.UP}


class Format(Struct):
    bits: int
    fraction: int
    """Bits after the point."""
    lowest: int
    """The exponent of the smallest normal number."""
    sign: int
    magnitude: int
    """Masks."""
    largest: int
    infinity: int
    nan: int
    """Codes.

    A format that lacks an infinity has its NaN for one, and one that lacks NaN its largest number.
    """
    unused: int
    """Low bits that are ignored. The masks and codes leave them out."""
    lacks_zero: int

    # For `decode_single`.
    used_bits: U32
    to_single: U32
    to_single_sign: U32
    """Multipliers that move the fraction, and the sign, to where an f32 has them."""
    rebias: U32
    subnormal_offset: Float32
    single_largest: U32
    nan_bit: U32
    """Set if the first code after the largest is a NaN."""


def _format(exponent: int, fraction: int, specials: str, is_signed: bool = True, unused: int = 0) -> Format:
    """`specials` is `ieee`, `nan` if only the last code is not a number, or `none`."""
    last = (1 << exponent + fraction) - 1
    largest = {"ieee": last - (1 << fraction), "nan": last - 1, "none": last}[specials]
    bits = is_signed + exponent + fraction + unused
    lowest = 2 - (1 << exponent - 1) - (not fraction)
    as_single = {}
    if bits <= 32:
        as_single = {
            "used_bits": last << unused,
            "to_single": 1 << 23 - fraction - unused,
            "to_single_sign": is_signed << 32 - bits,
            "rebias": max(lowest + 126, 0) << 23,
            "subnormal_offset": 2.0**lowest,
            "single_largest": largest << 23 - fraction,
            "nan_bit": (specials == "nan") << 22,
        }
    return Format(
        **as_single,
        bits=bits,
        fraction=fraction,
        lowest=lowest,
        sign=is_signed << exponent + fraction,
        magnitude=last,
        largest=largest,
        infinity=min(largest + 1, last),
        nan=last,
        unused=unused,
        lacks_zero=not fraction,
    )


FORMATS = {
    "f64": _format(11, 52, "ieee"),
    "f32": _format(8, 23, "ieee"),
    "tf32": _format(8, 10, "ieee", unused=13),
    "f16": _format(5, 10, "ieee"),
    "bf16": _format(8, 7, "ieee"),
    "e4m3": _format(4, 3, "nan"),
    "e5m2": _format(5, 2, "ieee"),
    "e2m3": _format(2, 3, "none"),
    "e3m2": _format(3, 2, "none"),
    "e2m1": _format(2, 1, "none"),
    "ue4m3": _format(4, 3, "nan", is_signed=False),
    "ue5m3": _format(5, 3, "nan", is_signed=False),
    "ue8m0": _format(8, 0, "nan", is_signed=False),
}


@inlined
def power_of_two(exponent: int) -> float:
    return double_of(exponent + 1023 << 52)


@inlined
def is_nan(form: Format, code: int) -> bool:
    """For the formats of IEEE."""
    return code & form.magnitude > form.infinity


@inlined
def flushed(form: Format, code: int) -> int:
    """With a zero of the same sign for a subnormal number."""
    return code & form.sign if code & form.magnitude < 1 << form.fraction else code


@inlined
def decode(form: Format, code: int) -> float:
    """A double holds every number exactly. Bits above the format's are ignored."""
    return double_of(code) if form.bits == 64 else decode_narrow(form, code)


@inlined
def decode_single(form: Format, code: int) -> Float32:
    """An f32 holds every number of a narrower format exactly. This keeps to 32 bits, for wider vectors."""
    size = (code & form.used_bits) * form.to_single & 0xFFFFFFFF
    value = single_of(size + form.rebias)
    if size < _SINGLE_NORMAL:
        value = single_of(size + form.rebias + _SINGLE_NORMAL) - form.subnormal_offset
    bits = single_bits(value)
    if size > form.single_largest:
        bits = size | SINGLE_INFINITY | form.nan_bit
    return single_of(bits | code * form.to_single_sign & 1 << 31)


@inlined
def decode_narrow(form: Format, code: int) -> float:
    return decode_single(form, code)


@inlined
def encode(form: Format, value: float, rounding: int, saturates: bool, random: int) -> int:
    """Round to a format that is narrower than a double. `saturates` gives the largest number for any larger.

    `random` has the bits that stochastic rounding adds below the last one that is kept.
    """
    bits = double_bits(value)
    size = bits & (1 << 63) - 1
    is_negative = bits < 0 and form.sign != 0
    steps = unsigned_shift(size, 52) - 1023 - form.lowest
    significand = size & _FRACTION | (1 << 52 if size else 0)
    dropped = min(52 - form.fraction + max(-steps, 0), 62)
    is_outward = rounding == (Rounding.DOWN if is_negative else Rounding.UP)
    is_inward = Rounding.ZERO <= rounding <= Rounding.UP and not is_outward
    increment = (1 << dropped - 1) - 1 + (unsigned_shift(significand, dropped) & 1)
    if is_inward:
        increment = 0
    if is_outward:
        increment = (1 << dropped) - 1
    if rounding == Rounding.AWAY:
        increment = 1 << dropped - 1
    if rounding == Rounding.STOCHASTIC:
        increment = random << dropped - RANDOM_BITS
    code = (max(steps, 0) << form.fraction) + unsigned_shift(significand + increment, dropped)
    code = max(code - form.lacks_zero, 0)
    if code > form.largest:
        code = form.largest if saturates or (is_inward and size < INFINITY) else form.infinity
    if is_negative:
        code |= form.sign
    return (form.nan if size > INFINITY else code) << form.unused


@inlined
def nearest(form: Format, value: float) -> int:
    return encode(form, value, Rounding.NEAREST, False, 0)


@entry
def code_of(form: Format, value: float) -> int:
    """For Python: the nearest code, as a signed number of 64 bits."""
    return double_bits(value) if form.bits == 64 else nearest(form, value)


@entry
def value_of(form: Format, code: int) -> float:
    """For Python."""
    return decode(form, code)
