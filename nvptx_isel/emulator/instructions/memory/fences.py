"""Fences, between threads and between proxies."""

from ...base.addresses import Space
from ...checks.accesses import SCOPES, Scope
from ...checks.clocks import ClockKind
from ...checks.threads import acquire_fence, proxy_fence, release_fence
from ...machine.code import Op
from ...machine.state import Warp
from ...native import handler
from ..decoding.reader import SHARED, Decoder, Reader
from .loads import hint


class _Fence(Op):
    scope: Scope
    acquires: bool
    releases: bool
    is_restricted: bool


class _ProxyFence(Op):
    kinds: int


@handler
def _run_fence(warp: Warp, op: _Fence, lanes: int) -> None:
    warp.launch.checker.tick()
    if op.acquires:
        acquire_fence(warp.order, lanes, op.scope, op.is_restricted)
    if op.releases:
        release_fence(warp.order, lanes, op.scope, op.is_restricted)


@handler
def _run_proxy_fence(warp: Warp, op: _ProxyFence, lanes: int) -> None:
    warp.launch.checker.tick()
    proxy_fence(warp.order, lanes, op.kinds)


@handler
def _run_init_fence(warp: Warp, op: Op, lanes: int) -> None:
    warp.cta.init_fence_at = warp.launch.checker.tick()


def _fence(reader: Reader) -> None:
    order = reader.take("sc", "acq_rel", "acquire", "release")
    scope = Scope.GPU if reader.has("gl") else SCOPES[reader.need(*SCOPES)]
    is_restricted = reader.has("sync_restrict::shared::cta", "sync_restrict::shared::cluster")
    reader.count(0)
    reader.emit(
        _run_fence,
        scope=scope,
        acquires=order != "release",
        releases=order != "acquire",
        is_restricted=is_restricted,
    )


def emit_proxy_fence(reader: Reader, *kinds: ClockKind) -> None:
    reader.emit(_run_proxy_fence, kinds=sum(1 << kind for kind in kinds))


def _async_fence(reader: Reader) -> None:
    space = reader.space(Space.GLOBAL, *SHARED)
    kinds = [ClockKind.SHARED_PROXY] * (space != Space.GLOBAL) + [ClockKind.GLOBAL_PROXY] * (
        space not in SHARED
    )
    emit_proxy_fence(reader, *kinds)


def _restricted_async_fence(reader: Reader) -> None:
    reader.need("acquire", "release")
    reader.need("cluster")
    reader.skip("sync_restrict::")
    emit_proxy_fence(reader, ClockKind.SHARED_PROXY)


def _map_fence(reader: Reader) -> None:
    reader.need(*SCOPES)
    emit_proxy_fence(
        reader,
        ClockKind.MAP_ACQUIRED if reader.need("acquire", "release") == "acquire" else ClockKind.MAP_RELEASED,
    )


def _init_fence(reader: Reader) -> None:
    reader.need_all("release", "cluster")
    reader.emit(_run_init_fence)


DECODERS: dict[str, Decoder] = {
    **dict.fromkeys(["fence", "membar"], _fence),
    **dict.fromkeys(["fence.proxy.alias", "membar.proxy.alias"], hint),
    "fence.proxy.async": _async_fence,
    "fence.proxy.async::generic": _restricted_async_fence,
    "fence.proxy.tensormap::generic": _map_fence,
    "fence.mbarrier_init": _init_fence,
}
