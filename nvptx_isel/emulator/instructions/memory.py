"""Loads, stores, fences, and hints to caches."""

from typing import NamedTuple

import numpy as np

from ..base.store import Data
from ..checks.acts import SCOPES, Act, Plane, Scope
from ..machine import access
from ..machine.code import CONSTANT_BANK, Variable
from ..machine.group import Group
from ..machine.mbarriers import Mbarriers
from .operands import DTYPES, as_bytes, as_registers, each_lane, gather, put, scatter
from .reader import Decoder, Reader, malformed, nothing

SHARED = "shared::cta", "shared::cluster"
_SPACES = "global", "const", "param", "local", *SHARED
_TYPES = [f"{kind}{bits}" for kind in "bus" for bits in (8, 16, 32, 64)] + [
    "f32",
    "f64",
    "f16",
    "f16x2",
    "b128",
]
_CACHE_OPERATORS = "ca", "cg", "cs", "lu", "cv", "wb", "wt"
_PROXY_PLANES = {
    "": (Plane.SHARED_PROXY, Plane.GLOBAL_PROXY),
    "global": (Plane.GLOBAL_PROXY,),
    **dict.fromkeys(["shared::cta", "shared::cluster"], (Plane.SHARED_PROXY,)),
}


class Elements(NamedTuple):
    type: str
    lanes: int

    @property
    def size(self) -> int:
        return DTYPES[self.type].itemsize * self.lanes


def elements(reader: Reader, *types: str) -> Elements:
    lanes, type_ = int(reader.take("v2", "v4", "v8")[1:] or 1), reader.need(*(types or _TYPES))
    found = Elements("b64", 2 * lanes) if type_ == "b128" else Elements(type_, lanes)
    if found.size > 32:
        raise malformed("a thread accesses at most 32 bytes at once")
    return found


def cache_policies(reader: Reader) -> int:
    """Skip the hints to caches. Gives how many operands they have."""
    count = int("L2::cache_hint" in reader.words)
    reader.skip("L1::", "L2::")
    return count


def _act(reader: Reader, ordering: str) -> Act:
    word = reader.take("weak", "volatile", "relaxed", ordering)
    scope = (
        Scope.WEAK
        if word in ("", "weak")
        else Scope.GPU
        if word == "volatile"
        else SCOPES[reader.need(*SCOPES)]
    )
    reader.take(*_CACHE_OPERATORS)
    reader.take("mmio")
    return Act(reader.site, scope=scope, acquires=word == "acquire", releases=word == "release")


def polled(space: str) -> str:
    return "shared" if space in SHARED else "global"


def _load(reader: Reader) -> None:
    act, space, (type_, lanes) = _act(reader, "acquire"), reader.space(*_SPACES), elements(reader)
    reader.take("nc")
    reader.count(2, 2 + cache_policies(reader))
    address, results, dtype = reader.address(1, space), reader.results(0, type_, lanes), DTYPES[type_]
    size, base = dtype.itemsize * lanes, address.pointer.base

    def from_the_bank(group: Group) -> None:
        assert isinstance(base, Variable)
        start = base.offset + address.offset - CONSTANT_BANK
        scatter(group, results, Data(group.wave.launch.bank[start : start + size].view(dtype)[:, None]))

    def run(group: Group) -> None:
        agent = group.wave.checker.agent(act, group.lanes)
        data = access.load(group, space, address.of(group), size, agent, address.pointer.origin)
        scatter(group, results, as_registers(data, dtype))

    if isinstance(base, Variable) and base.space == "param" and 0 <= address.offset <= base.size - size:
        reader.emit(from_the_bank, is_pure=True)
    else:
        reader.emit(run, polls=polled(space) if act.scope else "")


def _store(reader: Reader) -> None:
    act, space, found = _act(reader, "release"), reader.space(*_SPACES), elements(reader)
    reader.count(2, 2 + cache_policies(reader))
    address, sources = reader.address(0, space, is_written=True), reader.values(1, found.type, found.lanes)

    def run(group: Group) -> None:
        agent, data = group.wave.checker.agent(act, group.lanes), as_bytes(gather(group, sources))
        access.store(group, space, address.of(group), found.size, agent, data, address.pointer.origin)

    reader.emit(run)


def _clear(reader: Reader) -> None:
    """`st.bulk`"""
    _, space, _ = reader.take("weak"), reader.space("shared::cta"), reader.count(3)
    address, size, act = reader.address(0, space), reader.value(1, "u32"), Act(reader.site)
    if reader.number(2):
        raise malformed("st.bulk stores zeros only")

    def run(group: Group) -> None:
        agent, starts, sizes = (
            group.wave.checker.agent(act, group.lanes),
            address.of(group),
            each_lane(group, size),
        )
        for lane in (sizes > 0).nonzero()[0]:
            addresses = starts[lane] + np.arange(0, min(sizes[lane], group.wave.shared_stride + 8), 8)[None]
            zeros = Data(np.zeros((addresses.size, 8), np.uint8))
            access.store(
                group, space, addresses, 8, agent.at(slice(lane, lane + 1)), zeros, address.pointer.origin
            )

    reader.emit(run)


def _fence(reader: Reader) -> None:
    word = reader.take("sc", "acq_rel", "acquire", "release")
    scope = Scope.GPU if reader.has("gl") else SCOPES[reader.need(*SCOPES)]
    reader.skip("sync_restrict::")
    reader.count(0)
    reader.emit(
        lambda group: group.wave.checker.fence(group.lanes, scope, word != "release", word != "acquire")
    )


def _emit_proxy_fence(reader: Reader, planes: tuple[Plane, ...]) -> None:
    reader.emit(lambda group: group.wave.checker.proxy_fence(group.lanes, planes))


def _async_fence(reader: Reader) -> None:
    _emit_proxy_fence(reader, _PROXY_PLANES[reader.take("global", *SHARED)])


def _restricted_async_fence(reader: Reader) -> None:
    reader.need("acquire", "release")
    reader.need("cluster")
    reader.skip("sync_restrict::")
    _emit_proxy_fence(reader, _PROXY_PLANES["shared::cta"])


def _map_fence(reader: Reader) -> None:
    is_acquire, _ = reader.need("acquire", "release") == "acquire", reader.need(*SCOPES)
    _emit_proxy_fence(reader, (Plane.MAP_ACQUIRED if is_acquire else Plane.MAP_RELEASED,))


def _init_fence(reader: Reader) -> None:
    reader.need("release")
    reader.need("cluster")
    reader.emit(lambda group: group.wave.part(Mbarriers).fence_inits(set(group.lanes.ctas.tolist())))


def _hint(reader: Reader) -> None:
    reader.space(*_SPACES)
    reader.take("tensormap")
    reader.skip("L1", "L2")
    reader.emit(nothing)


def _policy(reader: Reader) -> None:
    """A policy is opaque, and no cache is modelled."""
    reader.skip("L2", "fractional", "range", "cvt", "global")
    result = reader.result(0, reader.need("b64"))
    reader.emit(lambda group: put(group, result, np.zeros(1, np.uint64)), is_pure=True)


DECODERS: dict[str, Decoder] = {
    **dict.fromkeys(["ld", "ldu"], _load),
    "st": _store,
    "st.bulk": _clear,
    **dict.fromkeys(["fence", "membar"], _fence),
    "fence.proxy.async": _async_fence,
    "fence.proxy.async::generic": _restricted_async_fence,
    "fence.proxy.tensormap::generic": _map_fence,
    "fence.mbarrier_init": _init_fence,
    **dict.fromkeys(["fence.proxy.alias", "membar.proxy.alias"], _hint),
    **dict.fromkeys(["prefetch", "prefetchu", "applypriority"], _hint),
    "createpolicy": _policy,
}
