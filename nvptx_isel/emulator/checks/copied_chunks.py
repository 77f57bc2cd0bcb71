"""The lanes of a `cp.async` share one entry, which keeps the record of a tile within the host's cache.

Such an entry has all the lanes, and so may seem unordered where the one lane that wrote a word is not. So
only `is_cleared` may be asked about it. Before any other question, `separate_lanes` gives each chunk its own.
"""

from ..native import U8, inlined, seldom
from ..native.primitives import address_of, lowest_bit, pointer, unrolled
from .conflicts import is_cleared
from .histories import WHOLE_WORD, new_entry
from .pages import CHUNK_WORDS, history_at, new_histories
from .state import Accessor, Page


@inlined
def enter_copied_chunk(accessor: Accessor, page: Page, index: int) -> bool:
    """For a chunk whose words have the same histories.

    Gives False, and enters nothing, unless those are cleared.
    """
    writes = page.writes
    reads = page.reads
    old_reads = history_at(reads, index)
    if not writes or not is_cleared(accessor, writes[index]):
        return False
    if old_reads is not accessor.cleared and not is_cleared(accessor, old_reads):
        return False
    accessor.cleared = old_reads
    if not accessor.warp_entry:
        entry = new_entry(accessor.checker, accessor.access, accessor.all_lanes, WHOLE_WORD, None)
        entry.is_of_a_warp = True
        accessor.warp_entry = entry
    if not page.copiers:
        page.copiers = pointer(U8, address_of(new_histories(accessor.checker)))
    page.copiers[index // CHUNK_WORDS] = lowest_bit(accessor.lanes)
    shared = accessor.warp_entry
    for word in unrolled(CHUNK_WORDS):
        writes[index + word] = shared
    if reads:
        for word in unrolled(CHUNK_WORDS):
            reads[index + word] = None
    return True


@inlined
def separate_lanes(accessor: Accessor, page: Page, first: int, count: int) -> None:
    """In the chunks that have some words of a page."""
    if page.copiers:
        _separate_lanes(accessor, page, first, count)


@seldom
def _separate_lanes(accessor: Accessor, page: Page, first: int, count: int) -> None:
    assert page.writes and page.copiers
    for index in range(first & -CHUNK_WORDS, first + count, CHUNK_WORDS):
        shared = page.writes[index]
        if shared and shared.is_of_a_warp:
            lane = page.copiers[index // CHUNK_WORDS]
            own = new_entry(accessor.checker, shared.access, 1 << lane, WHOLE_WORD, None)
            for word in range(CHUNK_WORDS):
                page.writes[index + word] = own
