"""Memory that native code allocates. A heap counts it against a limit, and frees what is left of it."""

from __future__ import annotations

from typing import TypeVar

from .exports import entry
from .functions import inlined, seldom
from .primitives import address_of, calloc, free, pointer, reference, size_of
from .structs import Pointer, Struct
from .types import CACHE_LINE

Value = TypeVar("Value")


class OutOfBudget(Exception):
    """A heap is past its limit. The arguments are the limit and what the memory was for."""


class Block(Struct):
    """It stands just before the bytes of an allocation."""

    start: int
    size: int
    previous: Block | None
    next: Block | None


class Budget(Struct):
    """The bytes that some heaps may hold together."""

    limit: int
    used: int


class Heap(Struct):
    budget: Budget
    first: Block | None

    @entry
    def allocate(self, size: int, purpose: str) -> int:
        """The address of some zeroed bytes."""
        return self._allocate(size, purpose)

    @seldom
    def _allocate(self, size: int, purpose: str) -> int:
        budget = self.budget
        if size < 0 or size > budget.limit - budget.used:
            raise OutOfBudget(budget.limit, purpose)
        start = calloc(size + size_of(Block) + CACHE_LINE)
        if not start:
            raise MemoryError()
        budget.used += size
        address = (start + size_of(Block) + CACHE_LINE - 1) & -CACHE_LINE
        block = reference(Block, address - size_of(Block))
        block.start = start
        block.size = size
        block.next = self.first
        if self.first:
            self.first.previous = block
        self.first = block
        return address

    @inlined
    def new(self, kind: type[Value], purpose: str) -> Value:
        return reference(kind, self._allocate(size_of(kind), purpose))

    @inlined
    def new_array(self, element: type[Value], count: int, purpose: str) -> Pointer[Value]:
        return pointer(element, self._allocate(count * size_of(element), purpose))

    @seldom
    def release(self, address: int) -> None:
        """Free one allocation. An address of 0 is none."""
        if not address:
            return
        block = reference(Block, address - size_of(Block))
        if block.next:
            block.next.previous = block.previous
        if block.previous:
            block.previous.next = block.next
        else:
            self.first = block.next
        self.budget.used -= block.size
        free(block.start)

    @entry
    def release_all(self) -> None:
        while self.first:
            self.release(address_of(self.first) + size_of(Block))
