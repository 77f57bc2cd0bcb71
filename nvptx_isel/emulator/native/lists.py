"""Growing arrays for native code. Python reads one as a plain list."""

# mypy: disable-error-code="empty-body"

from collections.abc import Iterator
from typing import Any, ClassVar, Generic, TypeVar

from .functions import inlined, seldom
from .heap import Heap
from .primitives import copy_bytes, fill_bytes
from .structs import Struct, read_memory
from .types import Stored, element_bytes

Element = TypeVar("Element")


class List(Generic[Element]):
    """The type of a field. The translator knows its methods."""

    native_kind: ClassVar[str] = "list"

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> Element: ...

    def __setitem__(self, index: int, value: Element) -> None: ...

    def __iter__(self) -> Iterator[Element]: ...

    def append(self, heap: Heap, value: Element) -> None:
        """A struct that lies inline is copied."""

    def add(self, heap: Heap) -> Element:
        """Append a zeroed struct. The reference lasts until the list grows again."""

    def truncate(self, length: int) -> None:
        """Drop all but the first elements."""


class ListHeader(Struct):
    data: int
    length: int
    capacity: int

    @inlined
    def place(self, index: int, size: int) -> int:
        """The address of an element."""
        if index < 0 or index >= self.length:
            raise IndexError(index)
        return self.data + index * size

    @inlined
    def new_place(self, heap: Heap, size: int) -> int:
        if self.length == self.capacity:
            self._grow(heap, size)
        address = self.data + self.length * size
        self.length += 1
        fill_bytes(address, 0, size)
        return address

    @seldom
    def _grow(self, heap: Heap, size: int) -> None:
        capacity = max(4, 2 * self.capacity)
        data = heap.allocate(capacity * size, "the emulator's own tables")
        copy_bytes(data, self.data, self.length * size)
        heap.release(self.data)
        self.data = data
        self.capacity = capacity

    @inlined
    def truncate(self, length: int) -> None:
        self.length = min(self.length, length)

    def items(self, element: Stored) -> list[Any]:
        size = element_bytes(element)
        return [read_memory(self.data + index * size, element) for index in range(self.length)]
