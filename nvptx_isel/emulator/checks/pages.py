"""The pages of a shadow, which have the histories of its words."""

from ..native import Inline, Pointer, inlined, native, seldom
from ..native.primitives import (
    address_of,
    fill_bytes,
    pointer,
    size_of,
)
from .state import (
    PAGE_SHIFT,
    PAGE_WORDS,
    Accessor,
    Checker,
    History,
    Page,
    Shadow,
)

CHUNK_WORDS = 4
"""Those of the longest vector that a thread copies."""
_PURPOSE = "the record of accesses that finds races"


@seldom
def _new_directory(checker: Checker, shadow: Shadow) -> Pointer[Inline[Page]]:
    pages = pointer(Inline[Page], checker.heap.allocate(page_count(shadow) * size_of(Page), _PURPOSE))
    shadow.pages = pages
    shadow.position = len(checker.shadows)
    checker.shadows.append(checker.heap, shadow)
    return pages


@inlined
def page_count(shadow: Shadow) -> int:
    return (shadow.size >> PAGE_SHIFT + 2) + 1


@inlined
def page_of(accessor: Accessor, word: int) -> Page:
    pages = accessor.shadow.pages
    if not pages:
        pages = _new_directory(accessor.checker, accessor.shadow)
    return pages[word >> PAGE_SHIFT]


@seldom
def new_histories(checker: Checker) -> Pointer[History | None]:
    checker.page_bytes += 8 * PAGE_WORDS
    return pointer(History | None, checker.heap.allocate(8 * PAGE_WORDS, _PURPOSE))


@inlined
def history_at(histories: Pointer[History | None] | None, index: int) -> History | None:
    return histories[index] if histories else None


@native
def clear_shadow(shadow: Shadow) -> None:
    """Forget all its accesses, as its memory starts a new life."""
    if not shadow.pages:
        return
    arrays = pointer(int, address_of(shadow.pages))
    for index in range(page_count(shadow) * size_of(Page) // 8):
        if arrays[index]:
            fill_bytes(arrays[index], 0, 8 * PAGE_WORDS)
