"""Follow values through the registers of a function. Only a suspected race asks."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from ..base.faults import Site
from ..machine.code import Op


class Flows:
    def __init__(self, ops: list[Op]) -> None:
        self._ops = ops
        self._stores: dict[int, frozenset[Site]] = {}

    @cached_property
    def _readers(self) -> dict[int | None, list[Op]]:
        readers = defaultdict[int | None, list[Op]](list)
        for op in self._ops:
            for number in {*op.reads, op.guard}:
                readers[number].append(op)
        return readers

    def _reached(self, starts: Iterable[Op], passes: Callable[[Op], bool]) -> set[Op]:
        """The operations that use what some give, directly or through those that pass it on."""
        reached, waiting = set[Op](), list(starts)
        while waiting:
            new = {op for number in waiting.pop().writes for op in self._readers[number]} - reached
            reached |= new
            waiting += filter(passes, new)
        return reached

    def guarded_stores_after(self, load: Site) -> frozenset[Site]:
        if load.number not in self._stores:
            loads = [op for op in self._ops if op.site.number == load.number and op.writes]
            ends = [op for op in self._reached(loads, lambda op: op.is_pure) if not op.is_pure]
            are_guarded = all(op.guard is not None and op.site.opcode.startswith("st.global") for op in ends)
            self._stores[load.number] = frozenset(op.site for op in ends if are_guarded)
        return self._stores[load.number]

    @cached_property
    def after_fused_butterflies(self) -> set[Site]:
        shuffles = [op for op in self._ops if op.site.opcode.startswith("shfl.sync.bfly")]
        users = self._reached(shuffles, lambda op: op.site.opcode.startswith("mov."))
        fused = [op for op in users if op.site.opcode.startswith("fma.")]
        return {op.site for op in self._reached(fused, lambda op: op.is_pure)}
