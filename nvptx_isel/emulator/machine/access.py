"""Turn addresses into offsets in stores, within bounds, and move bytes past the checker."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...diagnostics import counted
from ..base.arrays import ALL, Array, Index, within
from ..base.faults import Fault
from ..base.store import Data, Right, Store, differ
from ..checks.acts import Agent
from .code import CONSTANT_BANK, LOCAL_WINDOW, RANK_SHIFT, SHARED_WINDOW, Variable
from .group import Group
from .regions import Region
from .wave import Wave

FIRST_LOCAL = 16
_WINDOWS = {"shared::cluster": SHARED_WINDOW, "local": LOCAL_WINDOW}


class Request(NamedTuple):
    """Accesses of one size. `agent` has who makes each."""

    addresses: Array
    size: int
    agent: Agent
    verb: str
    origin: Variable | None = None

    def at(self, index: Index) -> "Request":
        return Request(self.addresses[index], self.size, self.agent.at(index), self.verb, self.origin)


class Piece(NamedTuple):
    """Those of a request that fall in one store."""

    store: Store
    chosen: Index
    offsets: Array


def lane_fault(wave: Wave, code: str, message: str, lane: Array | int, *notes: str, help: str = "") -> Fault:
    return Fault(code, message, f"in {wave.roster.lane_name(int(lane))}", *notes, help=[help] if help else [])


def check_alignment(
    wave: Wave, addresses: Array, alignment: int, lanes: Array, what: str, space: str = ""
) -> None:
    if np.bitwise_or.reduce(addresses) & alignment - 1:
        first = (addresses & alignment - 1).nonzero()[0][0]
        place = _place_of(wave, int(addresses[first]), int(lanes[first]), space)
        message = f"{what} must be aligned to {alignment} bytes, and is at {place}"
        raise lane_fault(wave, "run-misaligned", message, lanes[first])


def _place_of(wave: Wave, address: int, lane: int, space: str) -> str:
    offset, window = address & (1 << RANK_SHIFT) - 1, address >> 32 << 32
    is_shared = window == SHARED_WINDOW or (window == 0 and space.startswith("shared"))
    if is_shared and offset < wave.shared_end:
        return wave.shared.describe(lane // wave.shape.cta_lanes * wave.shared_stride + offset)
    region = wave.launch.regions.holding(address)
    return region.store.describe(address - region.base) if region else f"address {offset:#x}"


def locate(group: Group, space: str, request: Request) -> list[Piece]:
    wave, addresses, size = group.wave, request.addresses, request.size
    if np.bitwise_or.reduce(addresses) & size - 1:
        check_alignment(wave, addresses, size, request.agent.lanes, f"an access of {size} bytes", space)
    if space.startswith("shared"):
        return [Piece(wave.shared, ALL, shared_offsets(wave, request, space == "shared::cluster"))]
    if space == "local":
        return [Piece(wave.stack, ALL, _stack_offsets(group, request))]
    if space == "param" and addresses[0] < CONSTANT_BANK:
        return locate(group, "local", request)
    if space != "generic" or addresses.max() < SHARED_WINDOW:
        return _global_pieces(wave, request)
    pieces, is_global = list[Piece](), np.ones(len(addresses), bool)
    for inner, window in _WINDOWS.items():
        is_inside = addresses >> 32 == window >> 32
        is_global &= ~is_inside
        pieces += _pieces_of(group, inner, request, is_inside)
    return pieces + _pieces_of(group, "global", request, is_global)


def _pieces_of(group: Group, space: str, request: Request, is_chosen: Array) -> list[Piece]:
    index = is_chosen.nonzero()[0]
    if len(index) == len(is_chosen):
        return locate(group, space, request)
    pieces = locate(group, space, request.at(index)) if len(index) else []
    return [piece._replace(chosen=index[piece.chosen]) for piece in pieces]


def _stray(wave: Wave, request: Request, first: int, name: str, offset: int, size: int) -> Fault:
    """`offset` counts from the start of what has the name."""
    if offset < 0:
        where = f"{counted(-offset, 'byte')} before the start of {name}"
    elif offset == size:
        where = f"just past the end of {name}"
    elif offset > size:
        where = f"{counted(offset - size, 'byte')} past the end of {name}"
    else:
        where = f"across the end of {name}, by {counted(offset + request.size - size, 'byte')}"
    note = f"{name} has {counted(size, 'byte')}, and the access is of {request.size} at byte {offset}"
    return lane_fault(wave, "run-bounds", f"this {request.verb} {where}", request.agent.lanes[first], note)


def shared_offsets(wave: Wave, request: Request, is_cluster: bool) -> Array:
    shape, lanes = wave.shape, request.agent.lanes
    ctas, offsets = lanes // shape.cta_lanes, request.addresses & 0xFFFFFFFF
    if shape.cluster_ctas > 1:
        ranks, own = offsets >> RANK_SHIFT, ctas % shape.cluster_ctas
        is_wrong = ranks >= shape.cluster_ctas if is_cluster else (ranks != own) & (ranks != 0)
        if is_wrong.any():
            first = is_wrong.argmax()
            reach = (
                f"the cluster has {shape.cluster_ctas}" if is_cluster else "this form reaches only its own"
            )
            message = f"this address is in the shared memory of the CTA of rank {ranks[first]}, and {reach}"
            raise lane_fault(wave, "run-bounds", message, lanes[first])
        offsets = offsets & (1 << RANK_SHIFT) - 1
        ctas = ctas - own + ranks if is_cluster else ctas
    start, end = wave.shared_bounds(request.origin)
    if offsets.min() < start or offsets.max() + request.size > end:
        first = ((offsets < start) | (offsets + request.size > end)).argmax()
        origin = request.origin
        name = origin.name if origin and origin.space == "shared" else "the CTA's shared memory"
        name += ", the dynamic shared memory" if origin and origin.is_dynamic else ""
        raise _stray(
            wave, request, int(first), name, int(offsets[first].astype(np.int32)) - start, end - start
        )
    return ctas * wave.shared_stride + offsets


def _stack_offsets(group: Group, request: Request) -> Array:
    offsets = request.addresses & 0xFFFFFFFF
    if offsets.min() < FIRST_LOCAL or offsets.max() + request.size > group.top:
        first = ((offsets < FIRST_LOCAL) | (offsets + request.size > group.top)).argmax()
        offset, size = int(offsets[first].astype(np.int32)) - FIRST_LOCAL, group.top - FIRST_LOCAL
        raise _stray(group.wave, request, int(first), "the thread's stack", offset, size)
    return request.agent.lanes * group.wave.stack_size + offsets


def _global_pieces(wave: Wave, request: Request) -> list[Piece]:
    pieces, addresses = list[Piece](), request.addresses
    index: Index = ALL
    while True:
        lowest = int(addresses.min())
        region = wave.launch.regions.holding(lowest)
        if not region or lowest + request.size > region.end:
            raise _outside(wave, request, lowest, region or wave.launch.regions.nearest(lowest))
        if addresses.max() <= region.end - request.size:
            return [*pieces, Piece(region.store, index, addresses - region.base)]
        is_inside = addresses <= region.end - request.size
        pieces.append(
            Piece(region.store, within(index, is_inside.nonzero()[0]), addresses[is_inside] - region.base)
        )
        index, addresses = within(index, (~is_inside).nonzero()[0]), addresses[~is_inside]


def _outside(wave: Wave, request: Request, address: int, region: Region | None) -> Fault:
    first = int((request.addresses == address).argmax())
    if region:
        return _stray(wave, request, first, region.name, address - region.start, region.end - region.start)
    what = "through a null pointer" if 0 <= address < 1 << 20 else "outside every array"
    message = f"this {request.verb} {what}, at address {address % (1 << 64):#x}"
    return lane_fault(wave, "run-bounds", message, request.agent.lanes[first])


def _check_right(wave: Wave, piece: Piece, size: int, agent: Agent, right: Right) -> None:
    first = piece.store.lacking(piece.offsets, size, right)
    if first is None:
        return
    place = piece.store.describe(int(piece.offsets[first]))
    verb = "writes" if right is Right.WRITE else "reads"
    lane = agent.at(piece.chosen).lanes[first]
    if piece.store.lacking(piece.offsets[first : first + 1], size, Right.READ) is None:
        raise lane_fault(wave, "run-bounds", f"this {verb} {place}, which is read-only", lane)
    advice = "give the kernel the view's own strides, or pass np.ascontiguousarray of it"
    raise lane_fault(
        wave, "run-bounds", f"this {verb} {place}, between the elements of a view", lane, help=advice
    )


def read_piece(wave: Wave, piece: Piece, size: int, agent: Agent) -> Data:
    _check_right(wave, piece, size, agent, Right.READ)
    wave.checker.read(piece.store, piece.offsets, size, agent.at(piece.chosen))
    return piece.store.get(piece.offsets, size)


def write_piece(wave: Wave, piece: Piece, size: int, agent: Agent, data: Data) -> None:
    """`data` is that of the piece alone."""
    _check_right(wave, piece, size, agent, Right.WRITE)
    store, agent = piece.store, agent.at(piece.chosen)
    if store.space == "global" and data.twin is not None and differ(data.values, data.twin):
        _note_unwritten(wave, piece, agent, int((data.values != data.twin).any(axis=1).argmax()))
    old = store.peek(piece.offsets, size)
    store.put(piece.offsets, size, data)
    store.may_be_written = True
    wave.launch.changes += differ(old, data.values)
    wave.checker.wrote(store, piece.offsets, size, agent, old, data.values)


def _note_unwritten(wave: Wave, piece: Piece, agent: Agent, first: int) -> None:
    if wave.launch.unwritten:
        return
    message = f"a value that was never written reaches {piece.store.describe(int(piece.offsets[first]))}"
    advice = (
        "look for shared memory, tensor memory, a stack slot or a register that is read before it is written"
    )
    wave.launch.unwritten = lane_fault(wave, "run-uninitialised", message, agent.lanes[first], help=advice)
    wave.launch.unwritten.site = agent.act.site


def assembled(pieces: list[Piece], parts: list[Data], count: int) -> Data:
    if len(pieces) == 1:
        return parts[0]
    values = np.empty((count, parts[0].values.shape[1]), np.uint8)
    twin = values.copy() if any(part.twin is not None for part in parts) else None
    for piece, part in zip(pieces, parts, strict=True):
        values[piece.chosen] = part.values
        if twin is not None:
            twin[piece.chosen] = part.other
    return Data(values, twin)


def load(
    group: Group, space: str, addresses: Array, size: int, agent: Agent, origin: Variable | None = None
) -> Data:
    """A row of bytes for each address. `addresses` may have several for each of the agent's lanes."""
    agent, addresses = agent.repeated(addresses.size // len(addresses)), addresses.reshape(-1)
    pieces = locate(group, space, Request(addresses, size, agent, "reads", origin))
    return assembled(pieces, [read_piece(group.wave, piece, size, agent) for piece in pieces], len(addresses))


def store(
    group: Group,
    space: str,
    addresses: Array,
    size: int,
    agent: Agent,
    data: Data,
    origin: Variable | None = None,
) -> None:
    agent, addresses = agent.repeated(addresses.size // len(addresses)), addresses.reshape(-1)
    data = data.changed(lambda values: values.reshape(-1, size))
    for piece in locate(group, space, Request(addresses, size, agent, "writes", origin)):
        write_piece(group.wave, piece, size, agent, data.at(piece.chosen))


def overwrite_padding(
    wave: Wave, addresses: Array, size: int, change: Callable[[Array, Array], Array]
) -> None:
    """For the end of a row that a tensor store writes too. No bounds hold, but the host must own the bytes.

    `change` is given the positions of some of the addresses and the bytes there, and gives the new ones.
    """
    for position, address in enumerate(addresses.tolist()):
        region = wave.launch.regions.nearest(address)
        if region and region.start <= address <= region.base + len(region.store.data) - size:
            offsets = np.array([address - region.base])
            region.store.put(
                offsets, size, Data(change(np.array([position]), region.store.peek(offsets, size)))
            )
