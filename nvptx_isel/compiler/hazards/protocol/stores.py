"""The four rules on stores and fences.

Where one added instruction would mend several copies, the first is named.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from ....ir.types import SHARED
from ...analysis.values import Unknown
from .groups import Groups
from .kernel import Kernel
from .overlaps import Overlaps
from .steps import Fault, Step

_MAP_BYTES = 128
_WAIT_GROUP = "cp.async.bulk.wait_group.read"


def store_faults(kernel: Kernel) -> Iterator[Fault]:
    rules = _Rules(kernel)
    yield from rules.proxy_fence()
    yield from rules.uncommitted_or_pending()
    yield from rules.tensormap_fence()


class _Rules:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._flow = kernel.flow
        self._accesses = Overlaps(kernel, "address")
        self._loads = Overlaps(kernel, "destination")

    def _unfenced(self, writes: int, fences: int, copy: Step) -> int:
        """The writes that the copy is not before, where each fence precedes the write or follows the copy."""
        flow = self._flow
        writes &= ~flow.after(copy) & ~copy.bit
        fences &= ~flow.after(copy)
        while writes and fences:
            last = flow.steps[fences.bit_length() - 1]
            writes &= flow.after(last)
            fences &= ~last.bit & ~flow.before(last)
        return writes

    def proxy_fence(self) -> Iterator[Fault]:
        kernel, flow, mended = self._kernel, self._flow, 0
        for copy in flow.each(kernel.of("reads-shared")):
            writes = self._unfenced(kernel.of("write") & ~mended, kernel.of("proxy-fence"), copy)
            if writes and kernel.moves(copy, "source"):
                writes &= ~flow.ahead_of(copy)
            writes = self._accesses.on(copy, "source", writes)
            refills = self._loads.on(copy, "source", kernel.of("load") & flow.before(copy)) if writes else 0
            for load in flow.each(refills):
                writes &= ~flow.before(load)
            if writes:
                mended |= flow.behind(copy)
                message = (
                    f"this copy reads {kernel.address(copy, 'source')}, which line {{line}} writes, "
                    "and no proxy fence stands between them"
                )
                advice = (
                    "have the writers run fence.proxy.async.shared::cta before they meet the thread "
                    "that copies"
                )
                yield Fault("sync-proxy-fence", copy, message, advice, kernel.first_in_text(writes))

    def uncommitted_or_pending(self) -> Iterator[Fault]:
        kernel, flow, groups = self._kernel, self._flow, Groups(self._kernel)
        uncommitted = unawaited = overwriting = 0
        for store in flow.each(kernel.of("store")):
            if not flow.reached_from(store) & kernel.of("commit"):
                if not uncommitted & flow.behind(store):
                    yield self._no_commit(store)
                uncommitted |= store.bit
            elif groups.never_covered & store.bit:
                if not unawaited & flow.behind(store):
                    message = (
                        "the kernel can end while this store still reads its source: no group wait covers it"
                    )
                    yield Fault("sync-pending-store", store, message, f"run {_WAIT_GROUP} 0 after the commit")
                unawaited |= store.bit
            elif not overwriting & flow.reached_from(store) and (write := self._overwrite(groups, store)):
                overwriting |= write.bit
                message = (
                    f"this overwrites {kernel.address(store, 'source')} while the store on line "
                    f"{{line}} may still read it"
                )
                advice = f"run {_WAIT_GROUP} before it, with a count that leaves only newer stores pending"
                yield Fault("sync-pending-store", write, message, advice, store)

    def _no_commit(self, store: Step) -> Fault:
        message = "this store is never committed to a bulk group, so no wait can cover it"
        if self._flow.reached_from(store) & self._kernel.of("plain-commit"):
            message += "; cp.async.commit_group is for the groups of plain cp.async"
        return Fault("sync-no-commit", store, message, "run cp.async.bulk.commit_group after it")

    def _overwrite(self, groups: Groups, store: Step) -> Step | None:
        kernel, flow = self._kernel, self._flow
        same_role = flow.ahead_of(store)
        if not kernel.moves(store, "source"):
            same_role |= flow.behind(store) & flow.reached_from(store)
        if not same_role & kernel.of("write", "load"):
            return None
        early = same_role & ~groups.surely_covered(store)
        writes = self._accesses.on(store, "source", early & kernel.of("write"))
        writes |= self._loads.on(store, "source", early & kernel.of("load"))
        in_order = [*flow.each(writes & flow.ahead_of(store)), *flow.each(writes & ~flow.ahead_of(store))]
        return next((write for write in in_order if not groups.may_cover(store, write)), None)

    def tensormap_fence(self) -> Iterator[Fault]:
        kernel, flow, reported = self._kernel, self._flow, set()
        for copy in flow.each(kernel.of("tensor")):
            address = kernel.address(copy, "map")
            if (
                address.value in reported
                or address.variable in kernel.frame.shared.variables
                or self._is_private(copy)
            ):
                continue
            writers, releases = 0, kernel.of("map-release")
            for unknown, _ in address.value.terms:
                writers |= self._writes_by_unknown.get(unknown, 0)
            if not writers:
                continue
            missing = {
                "release": self._unfenced(writers & ~releases, releases, copy),
                "acquire": self._unfenced(writers, self._acquires(copy), copy),
            }
            for order, writes in missing.items():
                if writes := self._accesses.on(copy, "map", writes, _MAP_BYTES):
                    reported.add(address.value)
                    message = (
                        f"this copy uses the tensor map that line {{line}} writes, with no {order} "
                        "fence between them"
                    )
                    advice = (
                        "run fence.proxy.tensormap::generic.release.gpu after the writes, "
                        "and fence.proxy.tensormap::generic.acquire.gpu [map], 128 before the copy"
                    )
                    yield Fault("sync-tensormap-fence", copy, message, advice, kernel.first_in_text(writes))
                    break

    @cached_property
    def _writes_by_unknown(self) -> dict[Unknown, int]:
        """A write to a map has something in common with the map's address."""
        writes: dict[Unknown, int] = defaultdict(int)
        for write in self._flow.each(self._kernel.of("write", "map-write")):
            is_shared = "write" in write.kinds and ".shared" in write.opcode
            if not is_shared and write.operand("address").value.type.space != SHARED:
                for unknown, _ in self._kernel.address(write, "address").value.terms:
                    writes[unknown] |= write.bit
        return writes

    def _is_private(self, copy: Step) -> bool:
        """A map that is passed by value, or lies on the stack, is not in global memory."""
        for unknown, _ in self._kernel.address(copy, "map").value.terms:
            argument = self._kernel.frame.function.argument(unknown.value)
            if (unknown.operation and unknown.operation.opcode == "alloca") or (
                argument and argument.by_value
            ):
                return True
        return False

    def _acquires(self, copy: Step) -> int:
        """Those that may name the map of a copy."""
        kernel, found = self._kernel, 0
        used = kernel.address(copy, "map")
        for fence in self._flow.each(kernel.of("map-acquire")):
            named = kernel.address(fence, "address")
            is_elsewhere = named.value.terms == used.value.terms and named.value.offset != used.value.offset
            if not is_elsewhere and not (
                named.variables and used.variables and not named.variables & used.variables
            ):
                found |= fence.bit
        return found
