"""Moves between registers, and addresses from one space to another."""

from ...base.addresses import (
    CODE,
    CONSTANT_BANK,
    LOCAL_WINDOW,
    LOW_WORD,
    PARAMETER_BANK,
    RANK_SHIFT,
    SHARED_OFFSET,
    SHARED_WINDOW,
    Space,
)
from ...base.faults import malformed
from ...machine.cursors import rank_of
from ..decoding.lanewise import Lanewise, Spread, copied, lanewise
from ..decoding.reader import ALL_SPACES, TYPE_BITS, WINDOWS, Decoder, Reader
from ..decoding.steps import NOWHERE, Operand, Virtual, constant_operand
from .bits import shifted_right


class _InSpace(Lanewise):
    space: Space


@lanewise(Spread.BITWISE, is_hot=True)
def _in_window(op: Lanewise, a: int, b: int, c: int) -> int:
    return a & LOW_WORD | b


@lanewise()
def _parameter_in_window(op: Lanewise, a: int, b: int, c: int) -> int:
    """Those of a function are on the stack."""
    return a & LOW_WORD | b if a & LOW_WORD < CONSTANT_BANK and a >> 32 in (0, LOCAL_WINDOW >> 32) else a


@lanewise()
def _is_in_space(op: _InSpace, a: int, b: int, c: int) -> int:
    """`b` is the rank of the CTA."""
    is_constant = CONSTANT_BANK <= a < PARAMETER_BANK
    if op.space == Space.GLOBAL:
        return a < SHARED_WINDOW and not is_constant
    if op.space == Space.CONST:
        return is_constant
    if op.space == Space.PARAM:
        return PARAMETER_BANK <= a < CODE
    if op.space == Space.LOCAL:
        return a >> 32 == LOCAL_WINDOW >> 32
    return a >> 32 == SHARED_WINDOW >> 32 and (op.space == Space.SHARED_CLUSTER or rank_of(a) == b)


@lanewise()
def _mapped(op: Lanewise, a: int, b: int, c: int) -> int:
    return a & ~LOW_WORD | a & SHARED_OFFSET | min(b, 0x7F) << RANK_SHIFT


@lanewise()
def _rank(op: Lanewise, a: int, b: int, c: int) -> int:
    return rank_of(a)


def _parts(reader: Reader, position: int) -> int:
    found = (reader.find(text) for text in reader.item(position).values)
    return sum(len(one) if isinstance(one, list) else 1 for one in found)


def _move(reader: Reader) -> None:
    lanes = int(reader.take("v2", "v4")[1:] or 1)
    type_ = reader.need(*TYPE_BITS, "b128")
    reader.count(2)
    counts = _parts(reader, 0), _parts(reader, 1)
    if counts == (1, 1) and type_ != "b128":
        reader.compute(copied, reader.result(0, type_), reader.value(1, type_))
        return
    bits = lanes * TYPE_BITS.get(type_, 128)
    if any(bits % count or bits // count not in (8, 16, 32, 64) for count in counts):
        raise malformed(f"the parts do not make up a .{type_}")
    result_bits, source_bits = (bits // count for count in counts)
    sources = reader.values(1, f"b{source_bits}")
    results = reader.results(0, f"b{result_bits}")
    if set(sources) & set(results):
        sources = [reader.computed(copied, source_bits, source) for source in sources]
    for index, result in enumerate(results):
        if result is not NOWHERE:
            _move_part(reader, result, index * result_bits, result_bits, sources, source_bits)


def _move_part(
    reader: Reader, result: Virtual, first: int, bits: int, sources: list[Operand], source_bits: int
) -> None:
    position, shift = divmod(first, source_bits)
    if bits <= source_bits:
        reader.compute(
            shifted_right, result, sources[position], constant_operand(shift), mask=(1 << bits) - 1
        )
    else:
        parts = sources[position : position + bits // source_bits]
        reader.pack(copied, result, source_bits, [[(part, 0, source_bits)] for part in parts])


def _convert_address(reader: Reader) -> None:
    is_to = reader.has("to")
    space = reader.space(*ALL_SPACES)
    type_ = reader.need("u64")
    reader.count(2)
    operation = _parameter_in_window if space == Space.PARAM else _in_window if space in WINDOWS else copied
    window = constant_operand(0 if is_to else WINDOWS.get(space, LOCAL_WINDOW))
    reader.compute(operation, reader.result(0, type_), reader.value(1, type_), window)


def _test_space(reader: Reader) -> None:
    space = reader.space(*ALL_SPACES)
    reader.count(2)
    rank = reader.source("%cluster_ctarank", "u32")
    reader.compute(_is_in_space, reader.result(0, "pred"), reader.value(1, "u64"), rank, space=space)


def _map_address(reader: Reader) -> None:
    reader.space(Space.SHARED_CLUSTER)
    type_ = reader.need("u32", "u64")
    reader.simple(_mapped, type_, type_, "u32")


def _get_rank(reader: Reader) -> None:
    reader.space(Space.SHARED_CLUSTER)
    reader.simple(_rank, "u32", reader.need("u32", "u64"))


DECODERS: dict[str, Decoder] = {
    "mov": _move,
    "cvta": _convert_address,
    "isspacep": _test_space,
    "mapa": _map_address,
    "getctarank": _get_rank,
}
