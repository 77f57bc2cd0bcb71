"""Say where the threads of a stuck launch wait, and for what."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from ...diagnostics import counted, listed
from ..base.faults import Fault, Site, unsupported
from ..base.threads import WARP
from .group import Group
from .mbarriers import Mbarriers
from .meetings import ClusterBarriers, NamedBarriers, absent
from .scheduler import Scheduler
from .wave import Wave

_MOST_PLACES = 8


def deadlock(schedulers: list[Scheduler], unstarted: int) -> Fault:
    """The first stuck cluster is shown in full."""
    wave, each = schedulers[0].wave, schedulers[0].wave.shape.cluster_lanes
    cluster = min(int(group.lanes.ids[0]) for group in schedulers[0].waiting.values()) // each
    groups = []
    for _, group in sorted(schedulers[0].waiting.items()):
        if len(index := (group.lanes.ids // each == cluster).nonzero()[0]):
            groups.append(group.split(index))
    if divergence := _divergence(wave, groups):
        return divergence
    waits = sorted((wait for group in groups for wait in _waits(wave, group)), key=lambda wait: wait[0])
    notes = [note for *_, about in waits[:_MOST_PLACES] for note in about]
    stuck = sum(int(one.wave.is_alive.reshape(-1, each).any(axis=1).sum()) for one in schedulers)
    unit = "cluster" if wave.shape.cluster_ctas > 1 else "CTA"
    if stuck > 1:
        notes.append(f"{counted(stuck - 1, f'other {unit}')} cannot go on either")
    if unstarted and any(one.polls_global_memory for one in schedulers):
        notes.append(f"{counted(unstarted, unit)} cannot start, as the GPU would have no room for more")
    return Fault("run-deadlock", "this waits for ever, and no thread can go on", *notes, site=waits[0][1])


def _first_site(group: Group) -> Site:
    assert group.block
    return group.block.ops[0].site


def _divergence(wave: Wave, groups: list[Group]) -> Fault | None:
    """Lanes wait at an instruction that their whole warp must run, and the others are elsewhere."""
    for group in groups:
        site, missing = _first_site(group), absent(wave, group.lanes)
        if missing is None or not group.block or not group.block.ops[0].gate:
            continue
        warp = int(group.lanes.warps[missing.nonzero()[0][0]])
        others = [_first_site(one) for one in groups if one is not group and warp in one.lanes.warp_ids]
        mnemonic, *words = site.opcode.split(".")
        if mnemonic in ("shfl", "vote", "match", "redux") and any(
            one.opcode == site.opcode for one in others
        ):
            fault = unsupported(f"lanes of a warp that meet at two different {mnemonic} instructions")
            fault.site = site
            return fault
        is_elsewhere = all(_is_at_a_gate(one) for one in groups if warp in one.lanes.warp_ids)
        if is_elsewhere and others and ("aligned" in words or (mnemonic == "bar" and "warp" not in words)):
            here = int((group.lanes.warps == warp).sum())
            message = (
                "all lanes of a warp must run this together, "
                f"and only {here} of {wave.roster.warp_name(warp)} do"
            )
            note = f"the others wait at {listed(dict.fromkeys(map(wave.launch.places.name, others)))}"
            return Fault("run-barrier", message, note, help=["move it out of the branch"], site=site)
    return None


def _is_at_a_gate(group: Group) -> bool:
    return bool(group.block and group.block.ops[0].gate)


def _waits(wave: Wave, group: Group) -> Iterator[tuple[int, Site, list[str]]]:
    """Each place where some warps wait, with a number that is lower where the cause is more likely to be."""
    assert group.block
    name, warps, site = wave.launch.places.name, group.lanes.warp_ids.tolist(), _first_site(group)
    barriers, loop, waiters = wave.part(Mbarriers), group.block.loop, defaultdict(list)
    for (warp, barrier), (wait, wanted) in barriers.waits.items():
        if warp in warps and loop and wait in loop.sites:
            waiters[wait, barrier, wanted].append(warp)
    for (wait, barrier, wanted), some in waiters.items():
        place = wave.shared.describe(barrier.offset)
        note = f"{_names(wave, some)} at {name(wait)}, for {wanted} of the mbarrier at {place}"
        is_begun = barrier.arrivals or barrier.copies or barrier.expectations
        yield 0 if barrier.bytes_due else 1 if is_begun else 2, wait, [note, *barriers.account(barrier)]
    if waiters:
        return
    here = f"{_names(wave, warps)} at {name(site)}"
    if loop and not group.block.ops[0].gate:
        yield 1, site, [f"{here}, in a loop that no thread changes anything for"]
    elif site.opcode.startswith("barrier.cluster"):
        yield 3, site, [f"{here}, for the cluster's barrier; {_missing_from_cluster(wave, group)}"]
    else:
        yield 3, site, [here + "".join(_meetings(wave, group))]


def _missing_from_cluster(wave: Wave, group: Group) -> str:
    barriers, each, lane = wave.part(ClusterBarriers), wave.shape.cluster_lanes, int(group.lanes.ids[0])
    lanes = np.arange(lane - lane % each, lane - lane % each + each)
    missing = lanes[wave.is_alive[lanes] & (barriers.arrivals[lanes] <= barriers.waits[lane])]
    return f"no arrival came from {_warp_list(wave, np.unique(missing // WARP).tolist())}"


def _meetings(wave: Wave, group: Group) -> Iterator[str]:
    for (cta, number), meeting in wave.part(NamedBarriers).open.items():
        if any(group.lanes.ids[0] in ids for ids in meeting.blocked):
            each = wave.shape.cta_warps
            wanted = meeting.count or WARP * int((wave.alive_bits[cta * each : (cta + 1) * each] != 0).sum())
            yield f", for barrier {number}, at which {meeting.arrived} of {wanted} threads have arrived"


def _names(wave: Wave, warps: list[int]) -> str:
    return f"{_warp_list(wave, warps)} {'waits' if len(warps) == 1 else 'wait'}"


def _warp_list(wave: Wave, warps: Iterable[int]) -> str:
    parts, each = [], wave.shape.cta_warps
    for cta, some in groupby(sorted(warps), lambda warp: warp // each):
        numbers = [warp % each for warp in some]
        is_range = len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1
        shown = f"{numbers[0]} to {numbers[-1]}" if is_range else listed(map(str, numbers))
        parts.append(f"{'warp' if len(numbers) == 1 else 'warps'} {shown} of {wave.roster.cta_name(cta)}")
    return listed(parts) if parts else "no warp"
