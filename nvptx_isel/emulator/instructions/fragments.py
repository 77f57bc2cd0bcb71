"""How a warp's registers hold matrices, and `ldmatrix`, `stmatrix` and `movmatrix`.

Lane 4g + t has row g, and the t-th of four runs of neighbouring elements. Registers come as rows, with a
column for each lane.
"""

from typing import NamedTuple

import numpy as np

from ..base.arrays import UNSIGNED, Array
from ..base.faults import unsupported
from ..base.store import Data
from ..base.threads import WARP
from ..checks.acts import Act, Agent
from ..machine import access
from ..machine.group import Group
from ..numbers.packing import unpack
from ..numbers.products import BITS, codes_of
from .operands import Address, gather, scatter
from .reader import Decoder, Reader
from .warps import aligned_words, full_warps

PADDED_SOURCES = {"b4x16_p64": 4, "b6x16_p32": 6}


def operand_codes(type_: str, registers: Array, rows: int, is_padded: bool = False) -> Array:
    """A or B of each warp, with K as the last axis."""
    codes = codes_of(type_, registers, is_padded)
    parts = codes.reshape(len(registers) * 8 // rows, rows // 8, registers.shape[1] // WARP, 8, -1)
    return parts.transpose(2, 1, 3, 0, 4).reshape(parts.shape[2], rows, -1)


def accumulator_codes(type_: str, registers: Array, rows: int) -> Array:
    """C or D of each warp."""
    warps = registers.shape[1] // WARP
    if BITS[type_] == 16:
        return operand_codes(type_, registers, rows)
    return (
        registers.reshape(-1, rows // 8, 2, warps, 8, 4).transpose(3, 1, 4, 0, 5, 2).reshape(warps, rows, -1)
    )


def accumulator_registers(codes: Array) -> Array:
    warps, rows, _ = codes.shape
    parts = codes.reshape(warps, rows // 8, 8, -1, 4, 2)
    if codes.itemsize == 2:
        return (
            np.ascontiguousarray(parts.transpose(3, 1, 0, 2, 4, 5)).view(np.uint32).reshape(-1, warps * WARP)
        )
    return parts.transpose(3, 1, 5, 0, 2, 4).reshape(-1, warps * WARP)


def widened(chunks: Array, bits: int) -> Array:
    """16 narrow elements are packed at the start of each 16 bytes. This gives a byte for each."""
    return unpack(chunks[..., : 2 * bits], bits)


class _Matrices(NamedTuple):
    matrices: int
    rows: int
    """In memory, of 16 bytes each."""
    size: int
    """Of an element."""
    is_transposed: bool

    @property
    def registers(self) -> int:
        return self.matrices * self.rows // 8

    def places(self, group: Group, address: Address, act: Act) -> tuple[Array, Agent]:
        """The first lanes of a warp each give a row."""
        index = (group.lanes.in_warp < self.matrices * self.rows).nonzero()[0]
        return address.of(group)[index], group.wave.checker.agent(act, group.lanes).at(index)

    def to_registers(self, chunks: Array) -> Array:
        elements = chunks.view(UNSIGNED[self.size]).reshape(-1, self.matrices, self.rows, 16 // self.size)
        words = np.ascontiguousarray(elements.swapaxes(2, 3) if self.is_transposed else elements).view(
            np.uint32
        )
        return words.reshape(-1, self.registers, WARP).swapaxes(0, 1).reshape(self.registers, -1)

    def to_memory(self, registers: Array) -> Array:
        words = np.ascontiguousarray(registers.reshape(self.matrices, -1, WARP).swapaxes(0, 1))
        elements: Array
        if self.size == 1:  # A register has two columns of row g, and then of row g + 8.
            elements = words.view(np.uint8).reshape(-1, 8, 4, 2, 2).transpose(0, 2, 4, 3, 1)
        else:
            elements = words.view(np.uint16).reshape(-1, 8, 8)
            elements = elements.swapaxes(1, 2) if self.is_transposed else elements
        return np.ascontiguousarray(elements).reshape(-1).view(np.uint8).reshape(-1, 16)


def _matrices(reader: Reader, shapes: dict[str, tuple[int, int, bool | None]]) -> _Matrices:
    aligned_words(reader)
    reader.count(2)
    shape = reader.need(*shapes)
    rows, size, must_transpose = shapes[shape]
    found = _Matrices(int(reader.need("x1", "x2", "x4")[1]), rows, size, reader.has("trans"))
    reader.need(*(["b16"] if size == 2 else ["b8", "b8x16"]))
    if must_transpose not in (None, found.is_transposed) or found.registers > 4:
        raise unsupported(f"this form of {reader.key}")
    return found


def _load(reader: Reader) -> None:
    matrices = _matrices(reader, {"m8n8": (8, 2, None), "m16n16": (16, 1, True), "m8n16": (8, 1, False)})
    bits, address = (
        PADDED_SOURCES.get(reader.take(*PADDED_SOURCES)),
        reader.address(1, reader.space("shared::cta")),
    )
    results, act = reader.results(0, "b32", matrices.registers), Act(reader.site, is_collective=True)

    def run(group: Group) -> None:
        addresses, agent = matrices.places(group, address, act)
        data = access.load(group, address.space, addresses, 16, agent, address.pointer.origin)
        if bits:
            data = data.changed(lambda chunks: widened(chunks, bits))
        scatter(group, results, data.changed(matrices.to_registers))
        group.wave.checker.meet_in_warps(group.lanes.warp_ids)

    reader.emit(run, gate=full_warps)


def _store(reader: Reader) -> None:
    matrices = _matrices(reader, {"m8n8": (8, 2, None), "m16n8": (8, 1, True)})
    address, act = reader.address(0, reader.space("shared::cta")), Act(reader.site, is_collective=True)
    sources = reader.values(1, "b32", matrices.registers)

    def run(group: Group) -> None:
        addresses, agent = matrices.places(group, address, act)
        data = gather(group, sources).changed(matrices.to_memory)
        access.store(group, address.space, addresses, 16, agent, data, address.pointer.origin)
        group.wave.checker.meet_in_warps(group.lanes.warp_ids)

    reader.emit(run, gate=full_warps)


def _transpose(reader: Reader) -> None:
    aligned_words(reader)
    for word in "m8n8", "trans", "b16":
        reader.need(word)
    reader.count(2)
    source, result, matrices = reader.value(1, "b32"), reader.result(0, "b32"), _Matrices(1, 8, 2, True)

    def run(group: Group) -> None:
        scatter(group, [result], Data(matrices.to_registers(gather(group, [source]).values)))

    reader.emit(run, is_pure=True, gate=full_warps)


DECODERS: dict[str, Decoder] = {"ldmatrix": _load, "stmatrix": _store, "movmatrix": _transpose}
