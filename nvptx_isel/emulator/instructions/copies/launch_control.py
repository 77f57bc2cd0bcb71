"""`clusterlaunchcontrol`: a cluster takes over the work of one that has not started."""

from ...base.addresses import Space
from ...machine.clusters import find_cta_index, take_cluster
from ...machine.state import Warp
from ...native import U32, handler
from ...native.primitives import bits_of, fill_bytes, pointer, temporary, temporary_array
from ..arithmetic.bits import shifted_right
from ..decoding.reader import Decoder, Reader
from ..decoding.steps import constant_operand
from .transfers import CHUNK, Copy, Payload, land, landing_fields, new_payload

_AXES = {f"get_first_ctaid::{name}": axis for axis, name in enumerate("xyz")}
_NO_INDEX = 0x70707070


@handler
def _run_try_cancel(warp: Warp, op: Copy, lanes: int) -> None:
    """The answer is four words: the first CTA's index, and whether a cluster was cancelled."""
    launch = warp.launch
    index = temporary_array(int, 3)
    for lane in bits_of(lanes):
        payload = new_payload(warp, temporary(Payload), CHUNK)
        words = pointer(U32, payload.data)
        words[3] = launch.cancellable > 0 and launch.started < launch.clusters
        if words[3]:
            launch.cancellable -= 1
            launch.ended += 1
            find_cta_index(launch, take_cluster(launch), 0, index)
        for axis in range(3):
            words[axis] = index[axis] if words[3] else _NO_INDEX
        fill_bytes(payload.unwritten, 0, CHUNK)
        land(warp, op, lane, payload)


def _try_cancel(reader: Reader) -> None:
    reader.need_all("async", "mbarrier::complete_tx::bytes", "b128")
    reader.count(2)
    is_for_all = reader.has("multicast::cluster::all")
    space = reader.space(Space.SHARED_CTA)
    space = Space.SHARED_CLUSTER if is_for_all and space != Space.GENERIC else space
    fields = landing_fields(reader, reader.address(0, space), reader.address(1, space))
    reader.emit(_run_try_cancel, is_for_all_ctas=is_for_all, **fields)


def _query(reader: Reader) -> None:
    word = reader.need("is_canceled", "get_first_ctaid", *_AXES)
    reader.need("b128")
    reader.count(2)
    halves = reader.values(1, "b64", 2)
    reader.take("v4")
    positions = [3] if word == "is_canceled" else [_AXES[word]] if word in _AXES else [0, 1, 2, 3]
    results = reader.results(0, reader.need("pred" if word == "is_canceled" else "b32"), len(positions))
    for result, position in zip(results, positions, strict=True):
        reader.compute(shifted_right, result, halves[position // 2], constant_operand(32 * (position % 2)))


DECODERS: dict[str, Decoder] = {
    "clusterlaunchcontrol.try_cancel": _try_cancel,
    "clusterlaunchcontrol.query_cancel": _query,
}
