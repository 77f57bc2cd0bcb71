"""Check an access of any size. Neighbouring words mostly have the same histories, and are judged once."""

from ..base.threads import WHOLE_WARP
from ..native import Pointer, inlined, native, seldom
from ..native.primitives import (
    address_of,
    fill_words,
    lowest_bit,
    pointer,
    repeated_words,
    unrolled,
)
from .accesses import Agent
from .accessors import is_settled_read, needs_a_record
from .conflicts import is_cleared
from .copied_chunks import enter_copied_chunk, separate_lanes
from .histories import WHOLE_WORD, new_entry
from .pages import CHUNK_WORDS, history_at, new_histories, page_of
from .state import (
    PAGE_WORDS,
    Accessor,
    History,
    Page,
)
from .words import read_word, strong_word, synchronise_through, write_word

LINE_BYTES = 128
_LINE_WORDS = LINE_BYTES // 4
"""The histories of the words in a line are compared at once."""
_CHUNK_BYTES = 4 * CHUNK_WORDS


@native
def _record_settled_read(accessor: Accessor, offset: int, size: int) -> None:
    """It stands for the reads of earlier launches, and for all others of its own."""
    checker = accessor.checker
    entry: History | None = None
    for word in range(offset >> 2, offset + size + 3 >> 2):
        page = page_of(accessor, word)
        if not page.reads:
            page.reads = new_histories(checker)
        old = page.reads[word & PAGE_WORDS - 1]
        if not old or old.access.time <= checker.launch_start:
            entry = entry if entry else new_entry(checker, accessor.access, accessor.lanes, WHOLE_WORD, None)
            page.reads[word & PAGE_WORDS - 1] = entry


@inlined
def check_access(accessor: Accessor, offset: int, size: int) -> None:
    """The access must be checked before it changes the memory."""
    if is_settled_read(accessor):
        if not accessor.checker.is_awaited:
            _record_settled_read(accessor, offset, size)
    elif size == _CHUNK_BYTES and not offset % _CHUNK_BYTES and not accessor.kind.scope:
        _check_chunk(accessor, offset >> 2)
    else:
        _check_words(accessor, offset, size)


@native
def _check_words(accessor: Accessor, offset: int, size: int) -> None:
    if (offset | size) & 3 or accessor.kind.scope:
        _check_word_by_word(accessor, offset, size)
    elif size > _CHUNK_BYTES:
        _check_lines(accessor, offset, offset + size)
    else:
        for word in range(offset >> 2, offset + size >> 2):
            page = page_of(accessor, word)
            separate_lanes(accessor, page, word & PAGE_WORDS - 1, 1)
            _check_whole_word(accessor, page, word)


@inlined
def _check_whole_word(accessor: Accessor, page: Page, word: int) -> None:
    if accessor.kind.writes:
        write_word(accessor, page, word, WHOLE_WORD)
    else:
        read_word(accessor, page, word, WHOLE_WORD, needs_a_record(accessor))


@inlined
def _is_uniform_chunk(histories: Pointer[History | None] | None, index: int) -> bool:
    differences = 0
    if histories:
        for word in unrolled(CHUNK_WORDS):
            differences |= address_of(histories[index + word]) ^ address_of(histories[index])
    return not differences


@inlined
def _spread_over_chunk(histories: Pointer[History | None] | None, index: int) -> None:
    if histories:
        first = histories[index]
        for word in unrolled(CHUNK_WORDS):
            histories[index + word] = first


@native
def _check_chunk(accessor: Accessor, word: int) -> None:
    """A weak access to the 16 bytes of a thread's longest vector, which mostly have the same histories."""
    page = page_of(accessor, word)
    index = word & PAGE_WORDS - 1
    if page.strong or not (_is_uniform_chunk(page.writes, index) and _is_uniform_chunk(page.reads, index)):
        check_line(accessor, word // _LINE_WORDS, 15 << word % _LINE_WORDS)
        return
    kind = accessor.kind
    if kind.agent == Agent.CP_ASYNC and kind.writes and enter_copied_chunk(accessor, page, index):
        return
    if page.copiers and (kind.writes or not is_cleared(accessor, history_at(page.writes, index))):
        separate_lanes(accessor, page, index, CHUNK_WORDS)
    _check_whole_word(accessor, page, word)
    if not accessor.has_result:
        check_line(accessor, word // _LINE_WORDS, 14 << word % _LINE_WORDS)
        return
    _spread_over_chunk(page.reads, index)
    if accessor.kind.writes:
        _spread_over_chunk(page.writes, index)


@native
def _check_word_by_word(accessor: Accessor, offset: int, size: int) -> None:
    kind = accessor.kind
    end = offset + size
    for word in range(offset >> 2, end + 3 >> 2):
        bytes_ = WHOLE_WORD << max(offset - 4 * word, 0) & WHOLE_WORD >> max(4 * word + 4 - end, 0)
        page = page_of(accessor, word)
        separate_lanes(accessor, page, word & PAGE_WORDS - 1, 1)
        accessor.has_result = accessor.has_new_reads = False
        if kind.scope:
            strong_word(accessor, page, word, bytes_)
        elif kind.writes:
            write_word(accessor, page, word, bytes_)
        else:
            read_word(accessor, page, word, bytes_, needs_a_record(accessor))
    accessor.has_result = accessor.has_new_reads = False
    if kind.scope and kind.agent == Agent.THREAD:
        synchronise_through(accessor, page_of(accessor, offset >> 2), offset >> 2)


@seldom
def _check_lines(accessor: Accessor, start: int, end: int) -> None:
    for line in range(start // LINE_BYTES, (end + LINE_BYTES - 1) // LINE_BYTES):
        first = max(start - line * LINE_BYTES, 0) // 4
        last = min(end - line * LINE_BYTES, LINE_BYTES) // 4
        check_line(accessor, line, (1 << last) - (1 << first))


@inlined
def _line_of(histories: Pointer[History | None] | None, index: int) -> Pointer[int]:
    return pointer(int, address_of(histories) + 8 * index)


@inlined
def _as_the_word_before(histories: Pointer[History | None] | None, index: int) -> int:
    return repeated_words(_line_of(histories, index)) if histories else WHOLE_WARP


@inlined
def _are_cleared(
    accessor: Accessor, histories: Pointer[History | None] | None, index: int, words: int
) -> bool:
    words &= ~(words << 1 & _as_the_word_before(histories, index))
    while words and is_cleared(accessor, history_at(histories, index + lowest_bit(words))):
        words &= words - 1
    return not words


@native
def check_line(accessor: Accessor, line: int, words: int) -> None:
    """A weak access to the words of a mask. Each run of words with the same histories is judged once."""
    start = line * _LINE_WORDS
    page = page_of(accessor, start)
    index = start & PAGE_WORDS - 1
    is_writing = accessor.kind.writes
    is_recorded = is_writing or needs_a_record(accessor)
    repeats = words & words << 1
    if is_writing or not _are_cleared(accessor, page.writes, index, words):
        separate_lanes(accessor, page, index, _LINE_WORDS)
        repeats &= _as_the_word_before(page.writes, index)
    repeats &= _as_the_word_before(page.reads, index) & _as_the_word_before(page.strong, index)
    while words:
        first = lowest_bit(words)
        _check_whole_word(accessor, page, start + first)
        length = 1 + lowest_bit(~(repeats >> first + 1)) if accessor.has_result else 1
        run = (1 << length) - 1 << first
        words &= ~run
        if length > 1:
            _repeat(accessor, page, index, run, is_recorded)


@inlined
def _repeat(accessor: Accessor, page: Page, index: int, words: int, is_recorded: bool) -> None:
    """Give some words of a line the histories that the last word got."""
    if is_recorded and page.reads:
        fill_words(_line_of(page.reads, index), address_of(accessor.new_reads), words)
    if not accessor.kind.writes:
        return
    fill_words(_line_of(page.writes, index), address_of(accessor.new_writes), words)
    if page.strong:
        fill_words(_line_of(page.strong, index), address_of(accessor.new_strong), words)
    if page.releases:
        fill_words(pointer(int, address_of(page.releases) + 8 * index), 0, words)
