"""Memory for the checker's small immutable records. They are never freed one by one: see `collection.py`."""

from __future__ import annotations

from typing import TypeVar

from ..native import Heap, Struct, inlined, native, seldom
from ..native.primitives import address_of, copy_bytes, fill_bytes, reference, size_of

Record = TypeVar("Record")
_CHUNK = 64 << 10
_PURPOSE = "the record of accesses that finds races"


class Collected(Struct):
    moved_to: int
    """During a collection, the address of its copy."""


class Chunk(Struct):
    previous: Chunk | None


class Arena(Struct):
    heap: Heap
    next: int
    end: int
    size: int
    """The bytes of the chunks in use."""
    chunks: Chunk | None
    spare_chunks: Chunk | None

    @inlined
    def new(self, kind: type[Record]) -> Record:
        address = self._take(size_of(kind))
        fill_bytes(address, 0, size_of(kind))
        return reference(kind, address)

    @inlined
    def copy(self, kind: type[Record], record: Struct) -> Record:
        address = self._take(size_of(kind))
        copy_bytes(address, address_of(record), size_of(kind))
        return reference(kind, address)

    @inlined
    def _take(self, size: int) -> int:
        if self.next + size > self.end:
            self._grow()
        address = self.next
        self.next = address + size
        return address

    @seldom
    def _grow(self) -> None:
        chunk = self.spare_chunks
        if chunk:
            self.spare_chunks = chunk.previous
        else:
            chunk = reference(Chunk, self.heap.allocate(_CHUNK, _PURPOSE))
        chunk.previous = self.chunks
        self.chunks = chunk
        self.size += _CHUNK
        self.next = address_of(chunk) + size_of(Chunk)
        self.end = address_of(chunk) + _CHUNK

    @native
    def start_afresh(self) -> Chunk | None:
        """Gives the old chunks, which stay readable until they are recycled."""
        old = self.chunks
        self.chunks = None
        self.next = self.end = self.size = 0
        return old

    @native
    def recycle(self, chunks: Chunk | None) -> None:
        while chunks:
            chunk = chunks
            chunks = chunk.previous
            chunk.previous = self.spare_chunks
            self.spare_chunks = chunk
