"""`mma.sync`: a product in the registers of one warp."""

from collections.abc import Callable

import numpy as np

from ..base.arrays import Array
from ..base.faults import unsupported
from ..base.store import Data
from ..base.threads import WARP
from ..machine.access import lane_fault
from ..machine.group import Group
from ..numbers.formats import decode
from ..numbers.products import BITS, INTEGERS, differences, product, rounded, scaled, values_of
from .fragments import accumulator_codes, accumulator_registers, operand_codes
from .operands import Source, each_lane, gather, scatter
from .reader import Decoder, Reader
from .warps import aligned_words, full_warps

_SHAPES = {f"m{m}n8k{k}": (m, k) for m in (8, 16) for k in (4, 8, 16, 32, 64, 128, 256)}
_SUMS = "f16", "f32", "f64", "s32"
_FACTORS = "f16", "bf16", "tf32", "f64", "e4m3", "e5m2", "e3m2", "e2m3", "e2m1", "u8", "s8", "u4", "s4", "b1"
_KINDS = {"kind::f8f6f4": 1, "kind::mxf8f6f4": 1, "kind::mxf4": 2, "kind::mxf4nvf4": 4}
"""With the count of scales that goes without saying."""


def multiplication(reader: Reader, type_: str) -> Callable[[Array, Array], Array]:
    """Takes the words that say how factors of a type are multiplied."""
    if type_ == "f64":
        reader.take("rn")
    if type_ != "b1":
        return product
    reader.need("popc")
    return differences if reader.need("and", "xor") == "xor" else product


def _scales(reader: Reader, position: int, type_: str, count: int, rows: int) -> Callable[[Group], Array]:
    """Of each row of A, or column of B.

    A selector names the lanes of each four, and the bytes, that have them.
    """
    source, (byte, thread) = reader.value(position, "b32"), reader.values(position + 1, "u16", 2)

    def read(group: Group) -> Array:
        firsts, halves = group.lanes.starts, rows // 8
        bytes_, threads = each_lane(group, byte)[firsts], each_lane(group, thread)[firsts]
        if (is_wrong := (bytes_ + count > 4) | (threads * halves > 3)).any():
            message = "a selector of the scales is out of range"
            raise lane_fault(group.wave, "run-bounds", message, group.lanes.ids[firsts[is_wrong.argmax()]])
        lanes = (firsts + threads * halves)[:, None] + np.arange(rows) % 8 * 4 + np.arange(rows) // 8
        shifts = 8 * (bytes_[:, None, None] + np.arange(count))
        return decode(type_, each_lane(group, source)[lanes][:, :, None] >> shifts & 0xFF)

    return read


def _multiply(reader: Reader) -> None:
    aligned_words(reader)
    (m, k), kind, saturates = _SHAPES[reader.need(*_SHAPES)], reader.take(*_KINDS), reader.has("satfinite")
    d_type, a_type, b_type, c_type = (reader.need(*types) for types in (_SUMS, _FACTORS, _FACTORS, _SUMS))
    is_padded, word = kind.endswith("f8f6f4"), "b64" if a_type == "f64" else "b32"
    bits = [8 if is_padded else BITS[one] for one in (a_type, b_type)]
    classes = {(one in INTEGERS, one == "f64") for one in (d_type, a_type, b_type, c_type)}
    if len(classes) > 1 or bits[0] != bits[1] or k * bits[0] % (4 * int(word[1:])) or not reader.has("row"):
        raise unsupported("this form of mma")
    reader.need("col")
    multiply = multiplication(reader, a_type)

    def count(elements: int, width: int) -> int:
        return elements * width // (WARP * int(word[1:]))

    a, b = reader.values(1, word, count(m * k, bits[0])), reader.values(2, word, count(8 * k, bits[0]))
    c, scales = reader.values(3, word, count(m * 8, BITS[c_type])), []
    if reader.count(8 if kind and reader.has("block_scale") else 4) == 8:
        vector = reader.take("scale_vec::1X", "scale_vec::2X", "scale_vec::4X")
        scale_type, each = reader.need("ue8m0", "ue4m3"), int(vector[-2]) if vector else _KINDS[kind]
        scales = [_scales(reader, 4, scale_type, each, m), _scales(reader, 6, scale_type, each, 8)]
    results = reader.results(0, word, count(m * 8, BITS[d_type]))

    def factor(group: Group, type_: str, sources: list[Source], rows: int) -> Array:
        return values_of(type_, operand_codes(type_, gather(group, sources).values, rows, is_padded))

    def run(group: Group) -> None:
        left, right = factor(group, a_type, a, m), factor(group, b_type, b, 8)
        if scales:
            left, right = scaled(left, scales[0](group)), scaled(right, scales[1](group))
        sums = multiply(left, right) + values_of(
            c_type, accumulator_codes(c_type, gather(group, c).values, m)
        )
        scatter(group, results, Data(accumulator_registers(rounded(d_type, sums, saturates))))

    reader.emit(run, is_pure=True, gate=full_warps)


DECODERS: dict[str, Decoder] = {"mma": _multiply}
