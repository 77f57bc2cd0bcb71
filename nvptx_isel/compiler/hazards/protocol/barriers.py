"""The seven rules on barriers. A barrier gets only the first that applies."""

from collections import defaultdict
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from ...analysis.addresses import described
from ...analysis.calls import WARP
from .kernel import Kernel
from .overlaps import Overlaps
from .parity import Loops
from .steps import Fault, Step
from .waits import Waits

_WAIT = "mbarrier.try_wait.parity"


class Barrier(NamedTuple):
    variable: str
    offset: int | None
    """None for a ring, or any other barrier at a run-time offset."""
    own: int
    """The steps that name it."""
    possible: int
    """Those, and the steps that may."""

    def __str__(self) -> str:
        return described(self.variable, self.offset)


def find_barriers(kernel: Kernel) -> list[Barrier]:
    """Those whose global is known."""
    places: dict[tuple[str, int | None], int] = defaultdict(int)
    for step in kernel.flow.each(kernel.on_barriers):
        address = kernel.address(step, "barrier")
        if address.variable and address.variable in kernel.frame.shared.variables:
            places[address.variable, address.offset] |= step.bit
    return [Barrier(*place, steps, kernel.may_name(*place)) for place, steps in places.items()]


def barrier_faults(kernel: Kernel) -> Iterator[Fault]:
    """The barriers of a global that has a run-time index are stages of one ring, and get one warning."""
    barriers = find_barriers(kernel)
    rings = {barrier.variable for barrier in barriers if barrier.offset is None}
    groups: dict[object, list[Barrier]] = defaultdict(list)
    for barrier in barriers:
        groups[barrier.variable if barrier.variable in rings else barrier[:2]].append(barrier)
    rules = _Rules(kernel)
    in_order = (
        rules.uninitialised,
        rules.init_race,
        rules.no_arrival,
        rules.too_few_arrivals,
        rules.no_expect,
        rules.byte_count,
        rules.no_wait,
        rules.read_before_wait,
        rules.parity,
    )
    for group in groups.values():
        for rule in in_order:
            if faults := [fault for fault in map(rule, group) if fault]:
                yield min(faults, key=lambda fault: fault.step.position)
                break


class _Rules:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._flow = kernel.flow
        self._waits = Waits(kernel)
        self._loops = Loops(kernel, self._waits)
        self._reads = Overlaps(kernel, "address")
        self._stores = Overlaps(kernel, "source")

    def uninitialised(self, barrier: Barrier) -> Fault | None:
        if barrier.possible & self._kernel.of("init"):
            return None
        message = f"the mbarrier at {barrier} is used, and the kernel never initialises it"
        advice = "have one thread run mbarrier.init.shared.b64 on it, and then let the block meet"
        return Fault("sync-uninitialised", self._kernel.first_in_text(barrier.own), message, advice)

    def init_race(self, barrier: Barrier) -> Fault | None:
        kernel, flow, threads = self._kernel, self._flow, self._kernel.threads
        if prod(kernel.frame.block) <= WARP:
            return None
        inits = list(flow.each(barrier.possible & kernel.of("init")))
        racing = barrier.own & kernel.of("wait", "arrive")
        for init in inits:
            for meeting in flow.each(self._meetings_for(init) & ~flow.before(init)):
                racing &= flow.before(meeting)
                if not racing:
                    return None
        if any(threads.most(init) != 1 for init in inits):
            return None
        strangers = ~threads.warps_of(inits)
        use = next((step for step in flow.each(racing) if threads.surely_running(step) & strangers), None)
        if not use:
            return None
        count, size = threads.surely_running(use).bit_count(), prod(kernel.frame.block)
        message = (
            f"one thread initialises the mbarrier at {barrier} on line {{line}}, "
            f"and {'all ' if count == size else ''}{count} use it without meeting that thread"
        )
        return Fault(
            "sync-init-race", use, message, "put bar.sync 0 (__syncthreads) after the init", inits[0]
        )

    def _meetings_for(self, init: Step) -> int:
        """Threads can also meet on an mbarrier that was set up before an earlier meeting."""
        kernel, flow = self._kernel, self._flow
        meetings = kernel.of("meeting")
        earlier = meetings & flow.before(init)
        if earlier and flow.before(flow.steps[earlier.bit_length() - 1]) & kernel.of("init"):
            own = kernel.address(init, "barrier")
            meetings |= kernel.of("wait") & ~kernel.may_name(own.variable or "", own.offset)
        return meetings

    def _first_blocking_wait(self, barrier: Barrier) -> Step | None:
        """A new barrier passes a wait for parity 1."""
        waits = self._flow.each(barrier.own & self._kernel.of("wait"))
        blocking = (
            wait for wait in waits if self._kernel.constant(wait, "parity") != 1 and self._waits.blocks(wait)
        )
        return min(blocking, key=lambda wait: wait.position, default=None)

    def no_arrival(self, barrier: Barrier) -> Fault | None:
        wait = None if barrier.possible & self._kernel.of("arrive") else self._first_blocking_wait(barrier)
        if not wait:
            return None
        message = f"this wait never ends: nothing arrives on the mbarrier at {barrier}"
        advice = "arrive with mbarrier.arrive.shared.b64; a copy brings bytes and no arrival"
        if barrier.possible & self._kernel.of("load"):
            advice = "arrive with mbarrier.arrive.expect_tx.shared.b64; a copy brings bytes and no arrival"
        elif self._kernel.of("tensor-core") & ~self._flow.after(wait):
            advice = "to learn that the tcgen05 work is done, run tcgen05.commit on this barrier after it"
        return Fault("sync-no-arrival", wait, message, advice)

    def too_few_arrivals(self, barrier: Barrier) -> Fault | None:
        kernel, flow = self._kernel, self._flow
        counts = [
            kernel.constant(init, "count") or 0 for init in flow.each(barrier.possible & kernel.of("init"))
        ]
        if min(counts) <= 1 or not (wait := self._first_blocking_wait(barrier)):
            return None
        total = 0
        for arrival in flow.each(barrier.possible & kernel.of("arrive")):
            address, count = kernel.address(arrival, "barrier"), kernel.constant(arrival, "count")
            is_local = address.variables and not address.is_remote and not arrival.is_multicast
            if not is_local or count is None or flow.block_of(arrival).loops or arrival.is_in_asm_loop:
                return None
            threads = kernel.threads.most(arrival)
            if threads is None:
                return None
            total += count * threads
            if total >= min(counts):
                return None
        message = (
            f"this wait never ends: the mbarrier at {barrier} counts {min(counts)} arrivals, and at "
            f"most {total} can come"
        )
        advice = f"give mbarrier.init a count of {total}, or have the other threads run mbarrier.arrive"
        return Fault("sync-no-arrival", wait, message, advice)

    def no_expect(self, barrier: Barrier) -> Fault | None:
        loads = barrier.own & self._kernel.of("load")
        if not loads or barrier.possible & self._kernel.of("expect"):
            return None
        message = f"this load completes on the mbarrier at {barrier}, which is never told to expect its bytes"
        advice = "announce them with mbarrier.arrive.expect_tx.shared.b64"
        return Fault("sync-no-expect", self._kernel.first_in_text(loads), message, advice)

    def byte_count(self, barrier: Barrier) -> Fault | None:
        kernel = self._kernel
        steps = barrier.possible & kernel.of("expect", "load", "complete")
        if steps & (~barrier.own | kernel.of("complete")) or not (
            steps & kernel.of("load") and steps & kernel.of("expect")
        ):
            return None
        expected = landing = 0
        first = next(self._flow.each(steps & kernel.of("expect")))
        for step in self._flow.each(steps):
            size = kernel.constant(step, "bytes") if "expect" in step.kinds else self._most_bytes(step)
            if size is None or step.is_multicast or step.is_in_asm_loop or not self._go_together(first, step):
                return None
            if "expect" in step.kinds:
                expected += size
            else:
                landing += size
        is_bound = bool(steps & kernel.of("tensor"))
        if expected == landing or (is_bound and expected < landing):
            return None
        amount = (
            f"at most {landing} fit the buffers of its loads" if is_bound else f"its loads bring {landing}"
        )
        outcome = "never ends" if expected > landing else "can end before the data is there"
        message = f"the mbarrier at {barrier} expects {expected} bytes and {amount}, so the phase {outcome}"
        return Fault(
            "sync-byte-count", first, message, "give expect_tx the sum of the bytes that the loads bring"
        )

    def _go_together(self, a: Step, b: Step) -> bool:
        """Whether they name one barrier of this CTA, in one straight run of blocks, under one guard."""
        address, other = (self._kernel.address(step, "barrier") for step in (a, b))
        if address.value != other.value or address.is_remote or a.guard != b.guard:
            return False
        first, last = sorted((self._flow.block_of(step) for step in (a, b)), key=lambda block: block.order)
        while last is not first and len(last.predecessors) == 1 and len(last.predecessors[0].successors) == 1:
            last = last.predecessors[0]
        return last is first

    def _most_bytes(self, load: Step) -> int | None:
        destination = self._kernel.address(load, "destination")
        if (
            destination.is_remote
            or {"cta_group::2", "ignore_oob"} & {*load.words}
            or "reads-shared" in load.kinds
        ):
            return None
        if "tensor" not in load.kinds:
            return self._kernel.constant(load, "size")
        size = self._kernel.frame.shared.sizes.get(destination.variable or "")
        return size - (destination.offset or 0) if size else None

    def no_wait(self, barrier: Barrier) -> Fault | None:
        loads = barrier.own & self._kernel.of("load")
        if not loads or barrier.possible & self._kernel.of("wait"):
            return None
        message = f"nothing waits for this load, which completes on the mbarrier at {barrier}"
        advice = f"loop on {_WAIT} until it returns true, before the data is used"
        return Fault("sync-no-wait", self._kernel.first_in_text(loads), message, advice)

    def read_before_wait(self, barrier: Barrier) -> Fault | None:
        kernel, flow = self._kernel, self._flow
        waits = barrier.possible & kernel.of("wait")
        if not waits:
            return None
        early = flow.behind(next(flow.each(waits)))
        for load in flow.each(barrier.own & kernel.of("load") & early):
            between = flow.after(load) & early
            reads = self._reads.on(load, "destination", between & kernel.of("read"))
            reads |= self._stores.on(load, "destination", between & kernel.of("reads-shared"))
            for read in flow.each(reads):
                if not waits & ~flow.dominated_by(read):
                    buffer = kernel.address(load, "destination")
                    message = f"this reads {buffer} before any wait for the load on line {{line}}"
                    return Fault(
                        "sync-no-wait", read, message, f"move the {_WAIT} loop on {barrier} above it", load
                    )
        return None

    def parity(self, barrier: Barrier) -> Fault | None:
        kernel = self._kernel
        waits = self._flow.each(barrier.possible & kernel.of("wait"))
        parities = (
            {kernel.constant(wait, "parity") for wait in waits} if barrier.offset is not None else set()
        )
        if len(parities) != 1 or None in parities:
            return None
        wait = self._loops.stuck_wait(barrier.own, barrier.possible)
        if not wait:
            return None
        message = (
            f"each trip of the loop starts a new phase of the mbarrier at {barrier}, and every wait is "
            f"for parity {parities.pop()}"
        )
        return Fault(
            "sync-parity",
            wait,
            message,
            f"give {_WAIT} a parity that flips with each phase, such as trip & 1",
        )
