"""Check an access to one word against its histories, and enter it there."""

from ..base.addresses import Space
from ..native import inlined, native, seldom
from ..native.primitives import (
    address_of,
    lowest_bit,
    pointer,
)
from .accesses import distance
from .conflicts import is_cleared, judge_volatile, keeps_the_value, unordered_lanes
from .flags import finish_acquire_pattern, read_flag, written_flag
from .histories import (
    WHOLE_WORD,
    compare,
    compare_strong,
    is_ordered,
    new_entry,
    other_bytes,
    summarised,
    survivors,
    with_access,
)
from .pages import history_at, new_histories
from .state import (
    PAGE_WORDS,
    Accessor,
    Checker,
    History,
    Page,
    Release,
)


@inlined
def read_word(accessor: Accessor, page: Page, word: int, bytes_: int, is_recorded: bool) -> None:
    index = word & PAGE_WORDS - 1
    writes = history_at(page.writes, index)
    strong = history_at(page.strong, index)
    if not accessor.has_result or writes is not accessor.old_writes or strong is not accessor.old_strong:
        accessor.has_result = True
        accessor.old_writes = writes
        accessor.old_strong = strong
        if strong or not is_cleared(accessor, writes):
            _compare_read(accessor, writes, strong, word, bytes_)
    if not is_recorded:
        return
    if not page.reads:
        page.reads = new_histories(accessor.checker)
    old = page.reads[index]
    if not accessor.has_new_reads or old is not accessor.old_reads:
        accessor.has_new_reads = True
        accessor.old_reads = old
        is_read_only = accessor.shadow.read_only_at == accessor.checker.launch_start
        accessor.new_reads = (
            _with_launch(accessor, old) if is_read_only else _with_reads(accessor, old, bytes_)
        )
    page.reads[index] = accessor.new_reads


@native
def _compare_read(
    accessor: Accessor, writes: History | None, strong: History | None, word: int, bytes_: int
) -> None:
    reader: Accessor | None = accessor
    while reader:
        reader.has_result = accessor.has_result
        compare(reader, writes, word, bytes_, writes)
        if strong:
            compare_strong(reader, strong, word, bytes_)
        accessor.has_result = reader.has_result
        reader = reader.partner


@native
def _with_reads(accessor: Accessor, history: History | None, bytes_: int) -> History | None:
    reader: Accessor | None = accessor
    while reader:
        history = with_access(reader, history, bytes_)
        reader = reader.partner
    return history


@native
def _with_launch(accessor: Accessor, old: History | None) -> History:
    """Only another launch can race with this read, so one read of the word stands for all of this one."""
    checker = accessor.checker
    if checker.may_release:
        return with_access(accessor, old, WHOLE_WORD)
    if old and old.access.time > checker.launch_start:
        return old
    while old and old.access.time <= checker.settled:
        old = old.earlier
    return with_access(accessor, old, WHOLE_WORD)


@inlined
def _sole_entry(accessor: Accessor, bytes_: int) -> History:
    """A history of only this write. The words of a copy share one, whatever they had before."""
    last = accessor.new_writes
    is_own = last is not None and last.access is accessor.access and last.lanes == accessor.lanes
    if last and is_own and last.bytes == bytes_ and not last.earlier:
        return last
    return new_entry(accessor.checker, accessor.access, accessor.lanes, bytes_, None)


@inlined
def write_word(accessor: Accessor, page: Page, word: int, bytes_: int) -> None:
    checker = accessor.checker
    index = word & PAGE_WORDS - 1
    if not page.writes:
        page.writes = new_histories(checker)
    writes = page.writes[index]
    reads = history_at(page.reads, index)
    strong = history_at(page.strong, index)
    is_same = writes is accessor.old_writes and reads is accessor.old_reads and strong is accessor.old_strong
    if not accessor.has_result or not is_same:
        accessor.has_result = True
        accessor.old_writes = writes
        accessor.old_reads = reads
        accessor.old_strong = strong
        is_whole = bytes_ == WHOLE_WORD
        if not reads or (is_whole and reads is accessor.cleared):
            accessor.new_reads = None
        elif is_whole and is_cleared(accessor, reads):
            accessor.cleared = reads
            accessor.new_reads = None
        else:
            accessor.new_reads = survivors(accessor, reads, word, bytes_, writes)
        accessor.new_strong = None
        if strong:
            compare_strong(accessor, strong, word, bytes_)
            accessor.new_strong = other_bytes(checker, strong, bytes_)
        if writes and not (is_whole and is_cleared(accessor, writes)):
            accessor.new_writes = _written_over(accessor, writes, word, bytes_)
        else:
            accessor.new_writes = _sole_entry(accessor, bytes_)
    page.writes[index] = accessor.new_writes
    if page.reads:
        page.reads[index] = accessor.new_reads
    if page.strong:
        page.strong[index] = accessor.new_strong
    if page.releases:
        page.releases[index] = None


@native
def _written_over(accessor: Accessor, writes: History, word: int, bytes_: int) -> History:
    """Many threads may store one value. The last of them has been compared with the others already."""
    is_twin = writes.access.kind is accessor.kind and writes.bytes == bytes_ and not accessor.kind.agent
    is_repeated = (
        is_twin and unordered_lanes(accessor, writes) != 0 and keeps_the_value(accessor, word, bytes_)
    )
    if is_repeated and not is_ordered(accessor, writes, word, bytes_, writes):
        lanes = accessor.lanes | (writes.lanes if writes.access is accessor.access else 0)
        earlier = writes.earlier if writes.access is accessor.access else writes
        return new_entry(accessor.checker, accessor.access, lanes, bytes_, earlier)
    kept = survivors(accessor, writes, word, bytes_, writes)
    if kept and not kept.until_pruned:
        kept = _one_of_each_instruction(accessor.checker, kept)
    return new_entry(accessor.checker, accessor.access, accessor.lanes, bytes_, kept)


@seldom
def _one_of_each_instruction(checker: Checker, writes: History | None) -> History | None:
    """These writes race with each other, which has been reported. More of the same would tell nothing new."""
    kept: History | None = None
    while writes:
        twin = kept
        while twin and not (twin.access.kind is writes.access.kind and twin.bytes == writes.bytes):
            twin = twin.earlier
        if not twin:
            kept = new_entry(checker, writes.access, writes.lanes, writes.bytes, kept)
        writes = writes.earlier
    return kept


@seldom
def strong_word(accessor: Accessor, page: Page, word: int, bytes_: int) -> None:
    checker = accessor.checker
    kind = accessor.kind
    index = word & PAGE_WORDS - 1
    writes = history_at(page.writes, index)
    compare(accessor, writes, word, bytes_, writes)
    if kind.writes:
        compare(accessor, history_at(page.reads, index), word, bytes_, writes)
    if not page.strong:
        page.strong = new_histories(checker)
    strong = page.strong[index]
    if strong and min(strong.least_scope, kind.scope) < max(
        strong.spread, distance(strong.access, accessor.access)
    ):
        compare_strong(accessor, strong, word, bytes_)
    if kind.is_volatile and checker.is_strict and accessor.shadow.space == Space.SHARED_CTA:
        judge_volatile(accessor, strong, word)
    if strong and kind.is_update and strong.access is accessor.access:  # Each lane observes the one before.
        page.strong[index] = summarised(new_entry(checker, accessor.access, accessor.lanes, bytes_, strong))
    else:
        page.strong[index] = summarised(with_access(accessor, strong, bytes_))


@seldom
def synchronise_through(accessor: Accessor, page: Page, word: int) -> None:
    """Release and acquire through the first word of a thread's strong access."""
    kind = accessor.kind
    lane = lowest_bit(accessor.lanes)
    index = word & PAGE_WORDS - 1
    sequence = page.releases[index] if page.releases else None
    address = accessor.shadow.data + 4 * word
    finish_acquire_pattern(accessor, address)
    if sequence and (kind.observes or kind.acquires):
        read_flag(accessor, lane, sequence, address)
    if not kind.writes:
        return
    sequence = written_flag(accessor, lane, sequence)
    if sequence and not page.releases:
        page.releases = pointer(Release | None, address_of(new_histories(accessor.checker)))
    if page.releases:
        page.releases[index] = sequence
