"""The named barriers of a CTA, and the barrier of a cluster."""

from ..base.arrays import spread
from ..machine.group import Group
from ..machine.meetings import ClusterBarriers, NamedBarriers
from .operands import put
from .reader import Decoder, Reader, nothing
from .warps import whole_warps


def _named(reader: Reader) -> None:
    _, kind, site = reader.take("cta"), reader.need("sync", "arrive", "red"), reader.site
    is_aligned, first = reader.has("aligned") or reader.key == "bar", int(kind == "red")
    operation = first and reader.need("popc", "and", "or")
    has_count = reader.count(1 + 2 * first, 2 + 2 * first) == 2 + 2 * first
    number, count = reader.value(first, "u32"), has_count and reader.value(first + 1, "u32")
    vote = first and reader.value(len(reader.items) - 1, "pred")

    def arrive(group: Group) -> None:
        counts, votes = (
            count(group) if count else None,
            spread(vote(group), group.lanes.count) if vote else None,
        )
        group.wave.part(NamedBarriers).arrive(
            site, group.lanes, number(group), counts, kind != "arrive", votes
        )

    reader.emit(arrive, gate=whole_warps if is_aligned else None)
    if kind == "arrive":
        return
    result = first and reader.result(0, reader.need("u32" if operation == "popc" else "pred"))

    def count_votes(group: Group) -> None:
        assert result
        barriers = group.wave.part(NamedBarriers)
        votes, voters = barriers.votes[group.lanes.ids], barriers.voters[group.lanes.ids]
        put(
            group,
            result,
            votes if operation == "popc" else votes == voters if operation == "and" else votes > 0,
        )

    reader.emit(
        count_votes if result else nothing,
        gate=lambda group: group.wave.part(NamedBarriers).passing(group.lanes, site),
        is_continuation=True,
    )


def _cluster_arrive(reader: Reader) -> None:
    is_relaxed, site = reader.take("release", "relaxed") == "relaxed", reader.site
    reader.emit(
        lambda group: group.wave.part(ClusterBarriers).arrive(site, group.lanes, is_relaxed),
        gate=whole_warps if reader.has("aligned") else None,
    )


def _cluster_wait(reader: Reader) -> None:
    _, site = reader.take("acquire"), reader.site
    reader.emit(nothing, gate=whole_warps if reader.has("aligned") else None)
    reader.emit(
        lambda group: group.wave.part(ClusterBarriers).leave(site, group.lanes),
        gate=lambda group: group.wave.part(ClusterBarriers).passing(group.lanes, site),
        is_continuation=True,
    )


DECODERS: dict[str, Decoder] = {
    "bar": _named,
    "barrier": _named,
    "barrier.cluster.arrive": _cluster_arrive,
    "barrier.cluster.wait": _cluster_wait,
}
