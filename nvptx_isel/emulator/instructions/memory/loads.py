"""Loads, stores, and hints to caches."""

from typing import Any, NamedTuple

from ...base.addresses import Space
from ...base.faults import malformed
from ...checks.accesses import SCOPES, AccessKind, Scope
from ...checks.accessors import is_settled_read
from ...machine.code import Address, Op, Polls
from ...machine.cursors import (
    UNWRITTEN,
    Cursor,
    begin_lane,
    check_alignment,
    check_race,
    displaced,
    locate,
    open_for_lanes,
    read_bytes,
    track_unwritten,
    write_bytes,
    write_unwritten,
)
from ...machine.state import Warp
from ...native import Pointer, handler, inlined, seldom
from ...native.primitives import (
    address_of,
    bits_of,
    fill_bytes,
    fill_words,
    lowest_bit,
    temporary,
    temporary_array,
    words_equal_to,
)
from ...numbers.packing import extended, has_set_bits, load_word, store_word
from ..decoding.lanewise import copied
from ..decoding.reader import ALL_SPACES, SHARED, TYPE_BITS, Decoder, Reader, sign_of
from ..decoding.steps import NOWHERE, ZERO

MOST_BYTES = 32
"""That a thread accesses at once."""
_TYPES = [
    *(f"{kind}{bits}" for kind in "bus" for bits in (8, 16, 32, 64)),
    "f32",
    "f64",
    "f16",
    "f16x2",
    "b128",
]
_CACHE_OPERATORS = "ca", "cg", "cs", "lu", "cv", "wb", "wt"
_CACHE_LINE = 128


class Transfer(Op):
    """An access of each lane to a vector in memory."""

    place: Address
    kind: AccessKind
    count: int
    size: int
    """Of an element."""
    results: Pointer[int]
    sources: Pointer[int]
    sign: int
    mask: int


class _Load(Transfer):
    lenient_kind: AccessKind | None
    """What it counts as without `strict`."""


class _LoadParameter(Transfer):
    start: int


class _Undefine(Op):
    mask: int


@inlined
def put_elements(warp: Warp, op: Transfer, lane: int, data: int, unwritten: int) -> None:
    """From a lane's bytes on the host to its results. `unwritten` may be 0."""
    size = op.size
    for index in range(op.count):
        value = extended(load_word(data + index * size, size), op.sign) & op.mask
        bits = extended(load_word(unwritten + index * size, size), op.sign) & op.mask if unwritten else 0
        warp.register(op.results[index]).put(lane, value, bits)


@inlined
def get_elements(warp: Warp, op: Transfer, first: int, lane: int, data: int, unwritten: int) -> bool:
    """The reverse, from some source on. Gives whether any bit may be uninitialised."""
    size = op.size
    any_bits = 0
    for index in range(op.count):
        source = warp.register(op.sources[first + index])
        bits = source.unwritten_bits(lane)
        any_bits |= bits << 64 - 8 * size
        store_word(data + index * size, size, source.values[lane])
        store_word(unwritten + index * size, size, bits)
    return any_bits != 0


@handler
def _run_load(warp: Warp, op: _Load, lanes: int) -> None:
    place = op.place
    kind = op.lenient_kind if op.lenient_kind and not warp.launch.checker.is_strict else op.kind
    cursor = open_for_lanes(temporary(Cursor), warp, place, kind, lanes)
    cursor.may_overhang = True
    bases = warp.steering(place.base, lanes)
    size = op.count * op.size
    first = bases[lowest_bit(lanes)]
    if not lanes & ~words_equal_to(bases, first) and _broadcast(
        warp, op, cursor, lanes, displaced(warp, place, first)
    ):
        return
    for lane in bits_of(lanes):
        address = displaced(warp, place, bases[lane])
        check_alignment(warp, lane, place.space, address, size, "")
        begin_lane(cursor, lane)
        if locate(cursor, lane, address, size) < size:
            _load_overhanging(warp, op, cursor, lane, address)
            continue
        check_race(cursor, address, size, 0)
        own = address + lane * cursor.stride
        put_elements(warp, op, lane, cursor.data + own, cursor.unwritten + own if cursor.unwritten else 0)
    if cursor.region and cursor.unwritten:
        for index in range(op.count):
            warp.launch.has_read_unwritten |= warp.register(op.results[index]).unwritten_lanes & lanes != 0


@inlined
def _broadcast(warp: Warp, op: Transfer, cursor: Cursor, lanes: int, address: int) -> bool:
    """All lanes load one address. Gives False, and loads nothing, if that is their own or not all written."""
    size = op.count * op.size
    first = lowest_bit(lanes)
    check_alignment(warp, first, op.place.space, address, size, "")
    if locate(cursor, first, address, size) < size or cursor.stride:
        return False
    if cursor.unwritten and has_set_bits(cursor.unwritten + address, size):
        return False
    if cursor.is_checked:
        for lane in bits_of(1 << first if is_settled_read(cursor.accessor) else lanes):
            begin_lane(cursor, lane)
            check_race(cursor, address, size, 0)
    for index in range(op.count):
        value = load_word(cursor.data + address + index * op.size, op.size)
        warp.register(op.results[index]).fill(extended(value, op.sign) & op.mask, lanes)
    return True


@seldom
def _load_overhanging(warp: Warp, op: Transfer, cursor: Cursor, lane: int, address: int) -> None:
    data = address_of(temporary_array(int, 2 * MOST_BYTES // 8))
    read_bytes(cursor, lane, address, op.count * op.size, data, data + MOST_BYTES)
    put_elements(warp, op, lane, data, data + MOST_BYTES)


@handler
def _run_load_parameter(warp: Warp, op: _LoadParameter, lanes: int) -> None:
    for index in range(op.count):
        value = load_word(address_of(warp.launch.parameters) + op.start + index * op.size, op.size)
        warp.register(op.results[index]).fill(extended(value, op.sign) & op.mask, lanes)


@handler
def _run_store(warp: Warp, op: Transfer, lanes: int) -> None:
    place = op.place
    cursor = open_for_lanes(temporary(Cursor), warp, place, op.kind, lanes)
    bases = warp.steering(place.base, lanes)
    size = op.count * op.size
    word = min(size, 8)
    data = address_of(temporary_array(int, 2 * MOST_BYTES // 8))
    changes = 0
    for lane in bits_of(lanes):
        address = displaced(warp, place, bases[lane])
        check_alignment(warp, lane, place.space, address, size, "")
        begin_lane(cursor, lane)
        locate(cursor, lane, address, size)
        has_unwritten = get_elements(warp, op, 0, lane, data, data + MOST_BYTES)
        check_race(cursor, address, size, data)
        own = address + lane * cursor.stride
        for offset in range(0, size, 8):
            value = load_word(data + offset, word)
            changes |= value ^ load_word(cursor.data + own + offset, word)
            store_word(cursor.data + own + offset, word, value)
            if cursor.unwritten:
                store_word(cursor.unwritten + own + offset, word, 0)
        if has_unwritten:
            write_unwritten(cursor, lane, address, size, data + MOST_BYTES)
    warp.launch.changes += changes != 0


@handler
def _run_clear(warp: Warp, op: Transfer, lanes: int) -> None:
    cursor = open_for_lanes(temporary(Cursor), warp, op.place, op.kind, lanes)
    zeros = temporary_array(int, 1)
    zeros[0] = 0
    for lane in bits_of(lanes):
        address = displaced(warp, op.place, warp.value(op.place.base, lane))
        check_alignment(warp, lane, op.place.space, address, 8, "")
        begin_lane(cursor, lane)
        for offset in range(0, warp.value(op.sources[0], lane) & 0xFFFFFFFF, 8):
            write_bytes(cursor, lane, address + offset, 8, address_of(zeros), 0)


@handler
def _run_discard(warp: Warp, op: Transfer, lanes: int) -> None:
    """The line becomes as if it had never been written. A GB300 kept its values."""
    cursor = open_for_lanes(temporary(Cursor), warp, op.place, op.kind, lanes)
    for lane in bits_of(lanes):
        address = displaced(warp, op.place, warp.value(op.place.base, lane))
        check_alignment(warp, lane, op.place.space, address, _CACHE_LINE, "a line of the cache")
        begin_lane(cursor, lane)
        locate(cursor, lane, address, _CACHE_LINE)
        check_race(cursor, address, _CACHE_LINE, cursor.data + address + lane * cursor.stride)
        track_unwritten(cursor)
        fill_bytes(cursor.unwritten + address + lane * cursor.stride, UNWRITTEN, _CACHE_LINE)


@handler
def undefine(warp: Warp, op: _Undefine, lanes: int) -> None:
    """A zero that the source program leaves undefined."""
    result = warp.register(op.result)
    fill_words(result.values, 0, lanes)
    fill_words(result.unwritten, op.mask, lanes)
    result.unwritten_lanes |= lanes


class Elements(NamedTuple):
    type: str
    lanes: int

    @property
    def fields(self) -> dict[str, int]:
        return {"count": self.lanes, "size": TYPE_BITS[self.type] // 8}


def elements(reader: Reader, *types: str) -> Elements:
    lanes = int(reader.take("v2", "v4", "v8")[1:] or 1)
    type_ = reader.need(*(types or _TYPES))
    found = Elements("b64", 2 * lanes) if type_ == "b128" else Elements(type_, lanes)
    if TYPE_BITS[found.type] * found.lanes > 8 * MOST_BYTES:
        raise malformed(f"a thread accesses at most {MOST_BYTES} bytes at once")
    return found


def polled(space: Space) -> Polls:
    return Polls.SHARED if space in SHARED else Polls.GLOBAL


def _semantics(reader: Reader, ordering: str) -> dict[str, Any]:
    word = reader.take("weak", "volatile", "relaxed", ordering)
    reader.take(*_CACHE_OPERATORS)
    reader.take("mmio")
    if word in ("", "weak"):
        return {}
    scope = Scope.GPU if word == "volatile" else SCOPES[reader.need(*SCOPES)]
    return {
        "scope": scope,
        "acquires": word == "acquire",
        "releases": word == "release",
        "is_volatile": word == "volatile",
    }


def _load(reader: Reader) -> None:
    semantics = _semantics(reader, "acquire")
    space = reader.space(*ALL_SPACES)
    found = elements(reader)
    is_non_coherent = reader.has("nc")
    reader.count(2, 2 + reader.skip_cache_hints())
    place = reader.address(1, space)
    results = reader.results(0, found.type, found.lanes)
    mask = min((one.mask for one in results if one is not NOWHERE), default=0)
    fields = {"results": results, "sign": sign_of(found.type), "mask": mask, **found.fields}
    variable = place.variable
    size = found.lanes * found.fields["size"]
    if (
        variable
        and variable.space == Space.PARAM
        and 0 <= place.offset - variable.offset <= variable.size - size
    ):
        start = reader.names.linker.parameter_start(variable) + place.offset - variable.offset
        reader.emit(_run_load_parameter, is_pure=True, variable=variable, start=start, **fields)
        return
    kind = reader.kind(observes=bool(semantics), is_non_coherent=is_non_coherent, **semantics)
    polls = polled(space) if space in (Space.GENERIC, Space.GLOBAL, *SHARED) else 0
    reader.emit(_run_load, polls=polls, is_strong=bool(semantics), place=place, kind=kind, **fields)


def _store(reader: Reader) -> None:
    semantics = _semantics(reader, "release")
    space = reader.space(*ALL_SPACES)
    found = elements(reader)
    reader.count(2, 2 + reader.skip_cache_hints())
    sources = reader.values(1, found.type, found.lanes)
    place = reader.address(0, space, is_written=True)
    reader.emit(
        _run_store, place=place, kind=reader.kind(writes=True, **semantics), sources=sources, **found.fields
    )


def _clear(reader: Reader) -> None:
    """`st.bulk`"""
    reader.take("weak")
    reader.count(3)
    if reader.number(2):
        raise malformed("st.bulk stores zeros only")
    place = reader.address(0, reader.space(Space.SHARED_CTA))
    reader.emit(_run_clear, place=place, kind=reader.kind(writes=True), sources=[reader.value(1, "u32")])


def _discard(reader: Reader) -> None:
    reader.need("L2")
    if reader.count(2) and reader.number(1) != _CACHE_LINE:
        raise malformed(f"a line of the cache has {_CACHE_LINE} bytes")
    place = reader.address(0, reader.space(Space.GLOBAL), is_written=True)
    reader.emit(_run_discard, place=place, kind=reader.kind(writes=True))


def hint(reader: Reader) -> None:
    """No cache is modelled."""
    reader.space(*ALL_SPACES)
    reader.take("tensormap")
    reader.skip("L1", "L2")


def _policy(reader: Reader) -> None:
    """A policy is opaque."""
    reader.skip("L2", "fractional", "range", "cvt", "global")
    reader.compute(copied, reader.result(0, reader.need("b64")), ZERO)


DECODERS: dict[str, Decoder] = {
    **dict.fromkeys(["ld", "ldu"], _load),
    **dict.fromkeys(["prefetch", "prefetchu", "applypriority"], hint),
    "st": _store,
    "st.bulk": _clear,
    "discard": _discard,
    "createpolicy": _policy,
}
