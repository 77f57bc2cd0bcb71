"""Moves between registers, and addresses from one space to another."""

import numpy as np

from ..base.arrays import UNSIGNED, Array
from ..machine.code import CONSTANT_BANK, LOCAL_WINDOW, RANK_SHIFT, SHARED_WINDOW
from ..machine.group import Group
from .operands import DTYPES, put
from .reader import Decoder, Reader, malformed
from .special import rank

_SPACES = "global", "const", "local", "param", "shared::cta", "shared::cluster"
_WINDOWS = {"local": LOCAL_WINDOW, "shared::cta": SHARED_WINDOW, "shared::cluster": SHARED_WINDOW}
_LOW_WORD = 0xFFFFFFFF
_OFFSET = (1 << RANK_SHIFT) - 1


def _parts(reader: Reader, position: int) -> int:
    found = (reader.find(text) for text in reader.item(position).values)
    return sum(len(one) if isinstance(one, list) else 1 for one in found)


def _move(reader: Reader) -> None:
    lanes, type_ = int(reader.take("v2", "v4")[1:] or 1), reader.need(*DTYPES, "b128")
    reader.count(2)
    counts = _parts(reader, 0), _parts(reader, 1)
    if counts == (1, 1) and type_ != "b128":
        reader.compute(np.asarray, reader.result(0, type_), [reader.value(1, type_, is_data=True)])
        return
    size = lanes * (16 if type_ == "b128" else DTYPES[type_].itemsize)
    if any(size % count or size // count not in UNSIGNED for count in counts):
        raise malformed(f"the parts do not make up a .{type_}")
    to_type, from_type = (f"b{8 * size // count}" for count in counts)
    sources, results = reader.values(1, from_type), reader.results(0, to_type)

    def run(group: Group) -> None:
        values = [source(group) for source in sources]
        for result, value in zip(results, _regrouped(values, len(results), size), strict=True):
            put(group, result, value)

    reader.emit(run, is_pure=True)


def _regrouped(values: list[Array], count: int, size: int) -> list[Array]:
    if len(values) == count:
        return values
    whole = np.empty((max(map(len, values)), len(values)), values[0].dtype)
    for column, value in enumerate(values):
        whole[:, column] = value
    return list(np.ascontiguousarray(whole.view(UNSIGNED[size // count]).T))


def _convert_address(reader: Reader) -> None:
    is_to, space, type_ = reader.has("to"), reader.space(*_SPACES), reader.need("u64")
    window = _WINDOWS.get(space)

    def converted(address: Array) -> Array:
        if space == "param":  # Those of a function are on the stack.
            is_local = (address & _LOW_WORD) < CONSTANT_BANK
            return np.where(is_local, address & _LOW_WORD | (0 if is_to else LOCAL_WINDOW), address)
        if window is None:
            return address
        return address & _LOW_WORD if is_to else address & _LOW_WORD | window

    reader.simple(converted, type_, type_)


def _is_in_space(reader: Reader) -> None:
    space = reader.space(*_SPACES)
    reader.count(2)
    source, result = reader.value(1, "u64"), reader.result(0, "pred")

    def run(group: Group) -> None:
        address, layout = source(group), group.wave.launch.layout
        first_parameter = (
            layout.parameters[0].offset if layout.parameters else CONSTANT_BANK + len(layout.bank)
        )
        is_constant = (address >= CONSTANT_BANK) & (address < first_parameter)
        if space in _WINDOWS:
            is_inside = address >> 32 == _WINDOWS[space] >> 32
        elif space == "param":
            is_inside = (address >= first_parameter) & (address < CONSTANT_BANK + len(layout.bank))
        else:
            is_inside = is_constant if space == "const" else (address < SHARED_WINDOW) & ~is_constant
        if space == "shared::cta":
            is_inside = is_inside & ((address & _LOW_WORD) >> RANK_SHIFT == rank(group))
        put(group, result, is_inside)

    reader.emit(run, is_pure=True)


def _map_address(reader: Reader) -> None:
    reader.space("shared::cluster")
    type_ = reader.need("u32", "u64")

    def mapped(address: Array, cta: Array) -> Array:
        kept: Array = (
            address >> 32 << 32
            | address & _OFFSET
            | np.minimum(cta, 0xFF).astype(address.dtype) << RANK_SHIFT
        )
        return kept

    reader.simple(mapped, type_, type_, "u32")


def _rank_of(reader: Reader) -> None:
    reader.space("shared::cluster")
    reader.simple(lambda address: address.astype(np.uint32) >> RANK_SHIFT, "u32", reader.need("u32", "u64"))


DECODERS: dict[str, Decoder] = {
    "mov": _move,
    "cvta": _convert_address,
    "isspacep": _is_in_space,
    "mapa": _map_address,
    "getctarank": _rank_of,
}
