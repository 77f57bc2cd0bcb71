"""`clusterlaunchcontrol`: a cluster takes over the work of one that has not started."""

import numpy as np

from ..base.arrays import Array
from ..base.store import TWIN_RUBBISH, Data
from ..machine.group import Group
from .operands import put
from .reader import Decoder, Reader
from .transfers import Arrivals, Landing, deliver

_AXES = {f"get_first_ctaid::{name}": axis for axis, name in enumerate("xyz")}


def _answer(group: Group) -> list[int]:
    """Four words: the first CTA's index, and whether a cluster was cancelled."""
    launch = group.wave.launch
    if launch.started == launch.shape.clusters:
        return [0x01010101 * TWIN_RUBBISH] * 3 + [0]
    return [*(int(axis[0]) for axis in launch.shape.cta_index(launch.take_clusters(1), np.zeros(1, int))), 1]


def _try_cancel(reader: Reader) -> None:
    for word in "async", "mbarrier::complete_tx::bytes", "b128":
        reader.need(word)
    is_multicast, space, _ = (
        reader.has("multicast::cluster::all"),
        reader.space("shared::cta"),
        reader.count(2),
    )
    target, barrier = reader.address(0, space), reader.address(1, space)
    landing = Landing(reader.site, target, barrier)
    if is_multicast:
        target, barrier = target._replace(space="shared::cluster"), barrier._replace(space="shared::cluster")
        landing = Landing(
            reader.site, target, barrier, lambda group: np.array([2**group.wave.shape.cluster_ctas - 1])
        )

    def run(group: Group) -> None:
        arrivals = Arrivals(group, landing, np.arange(group.lanes.count))
        answers = np.array([_answer(group) for _ in range(group.lanes.count)], np.uint32)
        data = Data(answers[arrivals.owners].view(np.uint8))
        deliver(group, target.space, arrivals.targets, arrivals.agent(), data, origin=target.pointer.origin)
        arrivals.land([16] * arrivals.lanes.count, data.values)

    reader.emit(run)


def _words(low: Array, high: Array) -> list[Array]:
    return [(half >> shift).astype(np.uint32) for half in (low, high) for shift in (0, 32)]


def _query(reader: Reader) -> None:
    word, _, _ = reader.need("is_canceled", "get_first_ctaid", *_AXES), reader.need("b128"), reader.count(2)
    low, high = reader.values(1, "b64", 2)
    if word == "is_canceled":
        reader.compute(lambda half: half >> 32 == 1, reader.result(0, reader.need("pred")), [high])
        return
    axes = [_AXES[word]] if word in _AXES else [0, 1, 2, 3]
    reader.take("v4")
    results = reader.results(0, reader.need("b32"), len(axes))

    def run(group: Group) -> None:
        words = _words(low(group), high(group))
        for result, axis in zip(results, axes, strict=True):
            put(group, result, words[axis])

    reader.emit(run, is_pure=True)


DECODERS: dict[str, Decoder] = {
    "clusterlaunchcontrol.try_cancel": _try_cancel,
    "clusterlaunchcontrol.query_cancel": _query,
}
