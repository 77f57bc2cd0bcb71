"""What all the waves of one run share."""

from collections.abc import Callable

import numpy as np

from ..base.arrays import Array
from ..base.faults import Account, Allowance, Fault, Places
from ..base.store import Right
from ..base.threads import Shape
from ..checks.history import Code, History, Wanted
from .chips import Chip
from .code import CONSTANT_BANK, Layout
from .regions import Regions
from .timeline import Timeline

_MOST_THREADS = 2048
_MOST_CTAS = 32
"""On one multiprocessor."""


class Launch:
    def __init__(
        self,
        shape: Shape,
        layout: Layout,
        code: Code,
        chip: Chip,
        wanted: Wanted,
        places: Places,
        seed: int,
        memory: int,
    ) -> None:
        self.shape = shape
        self.layout = layout
        self.chip = chip
        self.wanted = wanted
        self.places = places
        self.random = np.random.default_rng(seed) if seed else None
        self.allowance = Allowance(memory)
        self.account = Account(self.allowance)
        self.history = History(wanted, places, code, self.account)
        self.timeline: Timeline | None = None
        self.on_progress: Callable[[int, int], None] | None = None
        """Is told how many clusters have ended, and of how many."""
        self.max_instructions = 0
        self.steps = self.instructions = self.copied_bytes = 0
        self.changes = 0
        """Counts what could end a wait: memory that got another value, an arrival, an exit."""
        self.unwritten: Fault | None = None
        """It waits for the end of its wave, since the write that it lacks may yet come, and show a race."""
        self.output = bytearray()
        self.started = 0
        """Clusters that have been given a wave, or cancelled."""
        self._shuffled = np.zeros(0, np.int64)

        self.regions = Regions()
        self.bank = np.frombuffer(bytearray(layout.bank), np.uint8)
        bank = self.regions.add("the constants and parameters", CONSTANT_BANK, self.bank, space="const").store
        bank.rights = Right.READ
        bank.may_be_written = False
        for variable, initial in layout.globals:
            self.account.take(variable.size, f"the variable {variable.name}")
            data = np.zeros(variable.size, np.uint8)
            data[: len(initial)] = np.frombuffer(initial, np.uint8)
            self.regions.add(variable.name, self.regions.next_base(), data)

    @property
    def most_resident(self) -> int:
        """The clusters that the target's GPU could hold at once."""
        shape, used = self.shape, self.layout.shared_end(self.shape.shared)
        each = min(_MOST_CTAS, _MOST_THREADS // shape.cta_lanes, (self.chip.shared + 1024) // used)
        return max(1, self.chip.multiprocessors * each // shape.cluster_ctas)

    def take_clusters(self, count: int) -> Array:
        """The next that have not started. A seed shuffles those that a GPU might start together."""
        while (
            len(self._shuffled) < count
            and (first := self.started + len(self._shuffled)) < self.shape.clusters
        ):
            more = np.arange(first, min(self.shape.clusters, first + max(1, self.most_resident // 2)))
            self._shuffled = np.concatenate(
                [self._shuffled, self.random.permutation(more) if self.random else more]
            )
        taken, self._shuffled = self._shuffled[:count], self._shuffled[count:]
        self.started += len(taken)
        return taken
