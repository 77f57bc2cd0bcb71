"""Say where the threads of a stuck launch wait, and for what."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from ...diagnostics import counted, listed
from ..base.faults import Fault, Site
from ..base.threads import WARP
from .code import Polls
from .mbarriers import account, barrier_name
from .state import NAMED_BARRIERS, Cluster, FailedWait, Split, Warp

_MOST_PLACES = 8


class _Wait(NamedTuple):
    """What some warps wait for."""

    unlikeliness: int
    """It is lower where the cause is more likely to be."""
    site: Site
    what: str
    notes: tuple[str, ...] = ()


def deadlock(resident: list[Cluster]) -> Fault:
    """The first stuck cluster is shown in full."""
    cluster = min(resident, key=lambda one: one.ctas[0].number)
    launch = cluster.launch
    for warp in cluster.warps:
        if divergence := _divergence(warp):
            return divergence
    waiters = defaultdict[_Wait, list[Warp]](list)
    for warp in cluster.warps:
        for wait in dict.fromkeys(wait for split in warp.splits for wait in _waits(warp, split)):
            waiters[wait].append(warp)
    waits = sorted(waiters, key=lambda wait: (wait.unlikeliness, wait.site.number))
    notes = []
    for wait in waits[:_MOST_PLACES]:
        verb = "waits" if len(waiters[wait]) == 1 else "wait"
        notes += [
            f"{_warp_list(waiters[wait])} {verb} at {launch.host.line(wait.site)}{wait.what}",
            *wait.notes,
        ]
    unit = "cluster" if launch.cluster_ctas > 1 else "CTA"
    if len(resident) > 1:
        notes.append(f"{counted(len(resident) - 1, f'other {unit}')} cannot go on either")
    unstarted = launch.clusters - launch.started
    if unstarted and any(one.polls & Polls.GLOBAL for one in resident):
        notes.append(f"{counted(unstarted, unit)} cannot start, as the GPU would have no room for more")
    return Fault("run-deadlock", "this waits for ever, and no thread can go on", *notes, site=waits[0].site)


def _divergence(warp: Warp) -> Fault | None:
    """Lanes wait at an instruction that their whole warp must run, and the others wait elsewhere."""
    splits = list(warp.splits)
    if not all(split.is_blocked for split in splits):
        return None
    host = warp.launch.host
    for split in splits:
        site = split.op.site
        mnemonic, *words = site.statement.words
        others = [host.line(other.op.site) for other in splits if other.op.site is not site]
        if others and ("aligned" in words or (mnemonic == "bar" and "warp" not in words)):
            here = sum(other.lanes.bit_count() for other in splits if other.op.site is site)
            name = host.shape.warp_name(warp.cta.number, warp.index)
            message = f"all lanes of a warp must run this together, and only {here} of {name} do"
            note = f"the others wait at {listed(dict.fromkeys(others))}"
            return Fault("run-barrier", message, note, help=["move it out of the branch"], site=site)
    return None


def _waits(warp: Warp, split: Split) -> Iterator[_Wait]:
    site = split.op.site
    polls = split.polls or (warp.idle_polls if warp.idle_turns else 0)
    if polls & Polls.SHARED and len(warp.failed_waits):
        yield from map(_mbarrier_wait, warp.failed_waits)
    elif polls:
        yield _Wait(1, site, ", in a loop that no thread changes anything for")
    elif site.opcode.startswith("barrier.cluster"):
        missing = [other for other in warp.cta.cluster.warps if other.alive & ~other.cluster_arrived]
        yield _Wait(3, site, f", for the cluster's barrier; no arrival came from {_warp_list(missing)}")
    elif site.opcode.startswith("setmaxnreg"):
        yield _Wait(
            1, site, f", for registers; the CTA's pool has {warp.cta.free_registers} for a warp's threads"
        )
    elif site.opcode.startswith("tcgen05.dealloc"):
        yield _Wait(1, site, ", for the other CTA of its pair to free its tensor memory too")
    else:
        yield _Wait(3, site, "".join(_named_barriers(warp, split.lanes)))


def _mbarrier_wait(wait: FailedWait) -> _Wait:
    barrier = wait.barrier
    what = (
        f", for {'parity' if wait.is_parity else 'phase'} {wait.wanted} of the "
        f"mbarrier at {barrier_name(barrier)}"
    )
    return _Wait(
        0 if barrier.bytes_due else 1 if len(barrier.entries) else 2, wait.site, what, tuple(account(barrier))
    )


def _named_barriers(warp: Warp, lanes: int) -> Iterator[str]:
    for number in range(NAMED_BARRIERS):
        barrier = warp.cta.barriers[number]
        if barrier and barrier.waiting[warp.index] & lanes:
            wanted = barrier.count or WARP * warp.cta.alive_warps.bit_count()
            yield (
                f", for barrier {number}, at which {WARP * barrier.count_of_warps} "
                f"of {wanted} threads have arrived"
            )


def _warp_list(warps: Iterable[Warp]) -> str:
    parts = []
    for cta, grouped in groupby(warps, lambda warp: warp.cta.number):
        some = list(grouped)
        numbers = [warp.index for warp in some]
        is_range = len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1
        shown = f"{numbers[0]} to {numbers[-1]}" if is_range else listed(map(str, numbers))
        name = some[0].launch.host.shape.cta_name(cta)
        parts.append(f"{'warp' if len(numbers) == 1 else 'warps'} {shown} of {name}")
    return listed(parts) if parts else "no warp"
