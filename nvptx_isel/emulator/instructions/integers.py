"""Integer arithmetic."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..base.arrays import UNSIGNED, Array
from ..machine.group import Group
from .names import CARRY
from .operands import DTYPES, put
from .reader import Decoder, Reader

INTEGERS = "s16", "u16", "s32", "u32", "s64", "u64"
_PAIRS = "s16x2", "u16x2"
_LOW_WORD = 0xFFFFFFFF


def _unsigned(a: Array) -> Array:
    return a.view(UNSIGNED[a.itemsize])


def _widened(a: Array) -> Array:
    return a.astype(f"{a.dtype.kind}{2 * a.itemsize}")


def _saturated(a: Array) -> Array:
    return a.clip(-(1 << 31), (1 << 31) - 1).astype(np.int32)


def _wide_product(a: Array, b: Array) -> Array:
    return _widened(a) * _widened(b)


def _high_product(a: Array, b: Array) -> Array:
    if a.itemsize < 8:
        return (_wide_product(a, b) >> 8 * a.itemsize).astype(a.dtype)
    x, y = _unsigned(a), _unsigned(b)
    middle = (x >> 32) * (y & _LOW_WORD) + ((x & _LOW_WORD) * (y & _LOW_WORD) >> 32)
    high: Array = (
        (x >> 32) * (y >> 32) + (middle >> 32) + ((x & _LOW_WORD) * (y >> 32) + (middle & _LOW_WORD) >> 32)
    )
    if a.dtype.kind == "i":
        high = high - y * (a < 0) - x * (b < 0)
    return high.view(a.dtype)


_PRODUCTS: dict[str, Callable[[Array, Array], Array]] = {
    "lo": np.multiply,
    "hi": _high_product,
    "wide": _wide_product,
}


def _by_halves(function: Callable[..., Array], type_: str) -> Callable[..., Array]:
    if type_ not in _PAIRS:
        return function

    def both(*operands: Array) -> Array:
        halves = (np.ascontiguousarray(one).view(DTYPES[type_[:3]]).reshape(-1, 2) for one in operands)
        return function(*halves).view(np.uint32).reshape(-1)

    return both


def _with_carry(
    reader: Reader, type_: str, term: Callable[..., Array], arity: int, is_difference: bool
) -> None:
    """The last operand is added to a term of the others. A difference adds its complement and one, so the
    flag is set where there was no borrow.
    """
    reader.count(arity + 1)
    sources = [reader.value(position, type_) for position in range(1, arity + 1)]
    carry_in = reader.register(CARRY, "pred") if reader.key.endswith("c") else None
    result = reader.result(0, type_)
    carry_out = reader.carry_out() if reader.has("cc") else None

    def run(group: Group) -> None:
        *others, last = (source(group) for source in sources)
        a = _unsigned(term(*others))
        b = ~_unsigned(last) if is_difference else _unsigned(last)
        carry = carry_in(group) if carry_in else np.array([is_difference])
        total = a + b + carry
        put(group, result, total)
        if carry_out:
            put(group, carry_out, (total < a) | (total == a) & carry)

    reader.emit(run, is_pure=True)


def _add(reader: Reader) -> None:
    type_, is_difference = reader.need(*INTEGERS, *_PAIRS), reader.key.startswith("sub")
    function = np.subtract if is_difference else np.add
    if reader.key.endswith("c") or "cc" in reader.words:
        _with_carry(reader, type_, np.asarray, 2, is_difference)
    elif type_ == "s32" and reader.has("sat"):
        reader.simple(lambda a, b: _saturated(function(_widened(a), b)), type_, type_, type_)
    else:
        reader.simple(_by_halves(function, type_), type_, type_, type_)


def _product(reader: Reader) -> tuple[str, str, Callable[[Array, Array], Array]]:
    """The types of the factors and of the product, and the function."""
    if reader.key.endswith("24"):
        type_, shift = reader.need("s32", "u32"), 16 * (reader.need("lo", "hi") == "hi")
        return type_, type_, lambda a, b: (_wide_product(a << 8 >> 8, b << 8 >> 8) >> shift).astype(a.dtype)
    part = reader.need(*_PRODUCTS)
    type_ = reader.need(*(INTEGERS[:4] if part == "wide" else INTEGERS))
    return type_, f"{type_[0]}{2 * int(type_[1:])}" if part == "wide" else type_, _PRODUCTS[part]


def _multiply(reader: Reader) -> None:
    type_, wide, product = _product(reader)
    reader.simple(product, wide, type_, type_)


def _multiply_add(reader: Reader) -> None:
    type_, wide, product = _product(reader)
    if type_ == wide and (reader.key == "madc" or "cc" in reader.words):
        _with_carry(reader, type_, product, 3, False)
    elif wide == "s32" and reader.has("sat"):
        reader.simple(lambda a, b, c: _saturated(_widened(product(a, b)) + c), wide, type_, type_, wide)
    else:
        reader.simple(lambda a, b, c: product(a, b) + c, wide, type_, type_, wide)


def _remainder(a: Array, b: Array) -> Array:
    """A division by zero has no defined result. Both of its results have all bits set."""
    return np.where(b == 0, ~b, np.fmod(a, b))


def _quotient(a: Array, b: Array) -> Array:
    return np.where(b == 0, ~b, a // b if a.dtype.kind == "u" else (a - np.fmod(a, b)) // b)


def _same_type(function: Callable[..., Array], arity: int, reader: Reader) -> None:
    type_ = reader.need(*INTEGERS)
    reader.simple(function, type_, *[type_] * arity)


def _extreme(function: Callable[..., Array], reader: Reader) -> None:
    type_ = reader.need(*INTEGERS, *_PAIRS)
    clamped = (lambda a, b: np.maximum(function(a, b), 0)) if reader.has("relu") else function
    reader.simple(_by_halves(clamped, type_), type_, type_, type_)


def _dot(reader: Reader) -> None:
    bits = 8 if reader.key == "dp4a" else 16
    first = 0 if bits == 8 or reader.need("lo", "hi") == "lo" else 2
    a_type, b_type = reader.need("u32", "s32"), reader.need("u32", "s32")

    def part(word: Array, width: int, position: int) -> Array:
        return (word << 32 - width * (position + 1) >> 32 - width).view(np.uint32)

    def dot(a: Array, b: Array, c: Array) -> Array:
        return sum((part(a, bits, n) * part(b, 8, first + n) for n in range(32 // bits)), c)

    reader.simple(dot, "u32", a_type, b_type, "u32")


DECODERS: dict[str, Decoder] = {
    **dict.fromkeys(["add", "addc", "sub", "subc"], _add),
    **dict.fromkeys(["mul", "mul24"], _multiply),
    **dict.fromkeys(["mad", "madc", "mad24"], _multiply_add),
    **dict.fromkeys(["dp4a", "dp2a"], _dot),
    "div": partial(_same_type, _quotient, 2),
    "rem": partial(_same_type, _remainder, 2),
    "abs": partial(_same_type, np.abs, 1),
    "neg": partial(_same_type, np.negative, 1),
    "sad": partial(_same_type, lambda a, b, c: c + np.where(a < b, b - a, a - b), 3),
    "min": partial(_extreme, np.minimum),
    "max": partial(_extreme, np.maximum),
}
