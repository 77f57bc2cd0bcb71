"""Who is making an access, what they know, and which memory it is to."""

from ..base.addresses import Space
from ..native import inlined, native
from .accesses import Access, AccessKind, Agent
from .lifetimes import note_visit
from .state import (
    Accessor,
    GroupKind,
    Shadow,
    WarpOrder,
)
from .threads import known_by, released


@native
def begin_access(accessor: Accessor, warp: WarpOrder, kind: AccessKind, lanes: int) -> None:
    """For an access that each lane makes by itself. `select_lane` comes before each."""
    checker = warp.checker
    access = checker.arena.new(Access)
    access.kind = kind
    access.time = checker.tick()
    access.lanes = lanes
    access.agent = warp.key + kind.agent
    access.warp = warp.key
    access.cluster = warp.cta.cluster
    access.stream = checker.stream
    accessor.checker = checker
    accessor.warp = warp
    accessor.kind = kind
    accessor.access = access
    accessor.all_lanes = lanes
    accessor.has_result = accessor.has_new_reads = False
    _change_viewpoint(accessor)
    warp.issued_agents |= 1 << kind.agent
    if kind.agent == Agent.CP_ASYNC:
        warp.groups[GroupKind.CP_ASYNC].issuers |= lanes
    elif kind.agent in (Agent.BULK_READ, Agent.BULK_WRITE, Agent.MAP_READ):
        warp.groups[GroupKind.BULK].issuers |= lanes


@inlined
def _change_viewpoint(accessor: Accessor) -> None:
    accessor.checker.viewpoints += 1
    accessor.viewpoint = accessor.checker.viewpoints
    accessor.cleared = None


@inlined
def select_lane(accessor: Accessor, lane: int) -> None:
    clocks = accessor.warp.clocks[lane]
    accessor.lanes = accessor.own_lane = 1 << lane
    if clocks.known is not accessor.known:
        accessor.known = clocks.known
        accessor.order = clocks.known.of[accessor.checker.first_kind]
        _change_viewpoint(accessor)
    accessor.copied_at = clocks.copied_at
    accessor.has_result = accessor.has_new_reads = False


@native
def begin_joint_access(accessor: Accessor, warp: WarpOrder, kind: AccessKind, lanes: int) -> None:
    """For one that some lanes make together, or for asynchronous work that they issue."""
    begin_access(accessor, warp, kind, lanes)
    accessor.lanes = lanes
    accessor.own_lane = 0 if lanes & lanes - 1 else lanes
    accessor.known = known_by(warp, lanes) if kind.agent == Agent.THREAD else released(warp, lanes)
    accessor.order = accessor.known.of[warp.checker.first_kind]


@native
def add_partner(accessor: Accessor, partner: Accessor) -> None:
    """Both are weak reads of a CTA's own shared memory. The first is checked for the two from now on."""
    partner.partner = accessor.partner
    accessor.partner = partner
    if accessor.shadow:
        enter_shadow(accessor, accessor.shadow)


@native
def enter_shadow(accessor: Accessor, shadow: Shadow) -> None:
    """The accesses that follow are to this memory."""
    accessor.shadow = shadow
    _change_viewpoint(accessor)
    accessor.has_result = accessor.has_new_reads = False
    owner = shadow.owner
    is_visit = accessor.kind.agent != Agent.THREAD or owner is not accessor.warp.cta
    if owner and is_visit and shadow.space == Space.SHARED_CTA:
        note_visit(accessor, owner)
    if accessor.partner:
        enter_shadow(accessor.partner, shadow)


@inlined
def needs_a_record(accessor: Accessor) -> bool:
    """A read needs no record if nothing that may still run can write the memory."""
    checker = accessor.checker
    return not (checker.is_awaited and accessor.shadow.read_only_at == checker.launch_start)


@inlined
def is_settled_read(accessor: Accessor) -> bool:
    """Whether only a later launch can race with the access, whichever lane makes it."""
    checker = accessor.checker
    if accessor.kind.writes or accessor.kind.scope or accessor.shadow.read_only_at != checker.launch_start:
        return False
    return checker.settled >= checker.launch_start and (checker.is_awaited or not checker.may_release)
