"""One emulated GPU: its memory, the order of its streams, and the record of accesses that finds races."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from ..checks.accesses import AccessKind
from ..checks.arena import Arena
from ..checks.clocks import ClockKind
from ..checks.collection import drop_shadow, drop_shadows
from ..checks.findings import Findings
from ..checks.host_accesses import check_host_access
from ..checks.lifetimes import begin_launch, end_launch, order_launch_after
from ..checks.state import Checker
from ..checks.wording import LaunchRecord, Reporter
from ..native import Heap
from ..native.heap import Budget
from .allocations import AddressSpace, Allocation
from .driver_functions import DeviceHeap
from .settings import Settings
from .streams import Event, Knowledge, Queue, learn


class Gpu:
    def __init__(self) -> None:
        self.memory = AddressSpace()
        self.heap = DeviceHeap(self.memory)
        self.lock = RLock()
        self.launches = 0
        self._budget = Budget()
        self._reporter = Reporter()
        heap = Heap(budget=self._budget)
        self.checker = Checker(reporter=self._reporter, heap=heap, arena=Arena(heap=heap))
        weakref.finalize(self, heap.release_all).atexit = False
        self._streams = 0
        self._host_knows: Knowledge = {}
        self._done: Knowledge = {}
        """All that has been run."""
        self._recorded: list[object] = []
        """What the record of accesses points into."""
        self._next_serial = 1
        self.default_queue = self.new_queue("the default stream")

    def new_queue(self, name: str = "") -> Queue:
        self._streams += 1
        return Queue(self._streams, name or f"stream {self._streams - 1}")

    def wait_for(self, event: Event) -> None:
        """On the host. Once it has waited for everything, nothing can race with what has been run."""
        with self.lock:
            learn(self._host_knows, event.known)
            if self.has_done_all({}):
                drop_shadows(self.checker, False)
                self._recorded.clear()
                self._reporter.launches.clear()
                self.drop_released()

    def has_done_all(self, known: Knowledge) -> bool:
        """Whether all that has been run comes before what the host knows, or before `known`."""
        host = self._host_knows
        return all(
            max(host.get(stream, 0), known.get(stream, 0)) >= time for stream, time in self._done.items()
        )

    def synchronise(self) -> None:
        self.wait_for(Event(self._done))

    def drop_released(self) -> None:
        self.memory.collect_orphans()
        while self.memory.released:
            allocation = self.memory.released.pop()
            drop_shadow(self.checker, allocation.shadow)

    @property
    def next_serial(self) -> int:
        return self._next_serial

    @contextmanager
    def running(
        self,
        record: LaunchRecord,
        queue: Queue,
        settings: Settings,
        findings: Findings,
        code: object,
        is_dependent: bool = False,
    ) -> Iterator[Heap]:
        """A launch or a copy. `code` is what its accesses point into. Gives the heap that ends with it."""
        checker = self.checker
        self.drop_released()
        self._budget.limit = min(settings.max_memory, 1 << 62)
        self._reporter.launches.append(record)
        self._reporter.findings = findings
        self._recorded.append(code)
        heap = Heap(budget=self._budget)
        wanted = settings.wanted
        checker.launch_heap = heap
        checker.is_on = not {"run-race", "run-proxy-fence"} <= wanted.ignored_codes
        checker.is_strict = wanted.is_strict
        checker.first_kind = ClockKind.MODEL if wanted.is_strict else ClockKind.ANY_SCOPE
        checker.stream = queue.number
        checker.first_serial = self._next_serial
        self._next_serial += record.shape.clusters * record.shape.cluster_ctas if record.shape else 1
        learn(queue.known, self._host_knows)
        learn(queue.known_early, self._host_knows if is_dependent else queue.known)
        has_ended_well = False
        try:
            self._order(queue)
            yield heap
            has_ended_well = True
        finally:
            try:
                end_launch(checker)
            finally:
                drop_shadows(checker, True)
                heap.release_all()
                self._note_done(queue, is_launch=bool(record.shape))
                if not has_ended_well:
                    self.synchronise()

    def check_host_access(self, kind: AccessKind, allocation: Allocation, address: int, size: int) -> None:
        """Within `running`."""
        if self.checker.is_on:
            check_host_access(self.checker, kind, allocation.shadow, allocation.shadow_offset(address), size)

    def _order(self, queue: Queue) -> None:
        checker = self.checker
        begin_launch(checker)
        early = queue.known_early
        checker.settled = min(
            (early.get(stream, 0) for stream, time in self._done.items() if early.get(stream, 0) < time),
            default=checker.time,
        )
        for stream, time in queue.known.items():
            order_launch_after(checker, stream, early.get(stream, 0), time)

    def _note_done(self, queue: Queue, is_launch: bool) -> None:
        if self.checker.waited_before_trigger:
            learn(queue.known_early, queue.known)
        queue.known[queue.number] = self._done[queue.number] = self.checker.time
        if not is_launch:
            learn(queue.known_early, queue.known)
