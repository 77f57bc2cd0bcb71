"""Check each access against the histories of its words, and enter it there."""

from ..base.addresses import Space
from ..base.threads import WHOLE_WARP
from ..native import Inline, Pointer, inlined, native, seldom
from ..native.primitives import (
    address_of,
    fill_bytes,
    fill_words,
    lowest_bit,
    pointer,
    repeated_words,
    size_of,
    temporary_array,
    unrolled,
)
from .accesses import Access, AccessKind, Agent, Scope, distance
from .conflicts import is_cleared, judge, judge_ordered, judge_volatile, keeps_the_value, unordered_lanes
from .flags import finish_acquire_pattern, read_flag, written_flag
from .lifetimes import note_visit
from .state import (
    PAGE_SHIFT,
    PAGE_WORDS,
    Accessor,
    Checker,
    GroupKind,
    History,
    Page,
    Release,
    Shadow,
    WarpOrder,
)
from .threads import known_by, released

_PURPOSE = "the record of accesses that finds races"
_WHOLE_WORD = 15
LINE_BYTES = 128
_LINE_WORDS = LINE_BYTES // 4
"""The histories of the words in a line are compared at once."""
_CHUNK_BYTES = 16
_CHUNK_WORDS = _CHUNK_BYTES // 4
_SHORTEST_PRUNED = 12
_SEEN_SLOTS = 64


# Who is accessing.


@native
def begin_access(accessor: Accessor, warp: WarpOrder, kind: AccessKind, lanes: int) -> None:
    """For an access that each lane makes by itself. `select_lane` comes before each."""
    checker = warp.checker
    access = checker.arena.new(Access)
    access.kind = kind
    access.time = checker.tick()
    access.lanes = lanes
    access.agent = warp.key + kind.agent
    access.warp = warp.key
    access.cluster = warp.cta.cluster
    access.stream = checker.stream
    accessor.checker = checker
    accessor.warp = warp
    accessor.kind = kind
    accessor.access = access
    accessor.all_lanes = lanes
    accessor.has_result = accessor.has_new_reads = False
    _change_viewpoint(accessor)
    warp.issued_agents |= 1 << kind.agent
    if kind.agent == Agent.CP_ASYNC:
        warp.groups[GroupKind.CP_ASYNC].issuers |= lanes
    elif kind.agent in (Agent.BULK_READ, Agent.BULK_WRITE, Agent.MAP_READ):
        warp.groups[GroupKind.BULK].issuers |= lanes


@inlined
def _change_viewpoint(accessor: Accessor) -> None:
    accessor.checker.viewpoints += 1
    accessor.viewpoint = accessor.checker.viewpoints
    accessor.cleared = None


@inlined
def select_lane(accessor: Accessor, lane: int) -> None:
    clocks = accessor.warp.clocks[lane]
    accessor.lanes = accessor.own_lane = 1 << lane
    if clocks.known is not accessor.known:
        accessor.known = clocks.known
        accessor.order = clocks.known.of[accessor.checker.first_kind]
        _change_viewpoint(accessor)
    accessor.copied_at = clocks.copied_at
    accessor.has_result = accessor.has_new_reads = False


@native
def begin_joint_access(accessor: Accessor, warp: WarpOrder, kind: AccessKind, lanes: int) -> None:
    """For one that some lanes make together, or for asynchronous work that they issue."""
    begin_access(accessor, warp, kind, lanes)
    accessor.lanes = lanes
    accessor.own_lane = 0 if lanes & lanes - 1 else lanes
    accessor.known = known_by(warp, lanes) if kind.agent == Agent.THREAD else released(warp, lanes)
    accessor.order = accessor.known.of[warp.checker.first_kind]


@native
def add_partner(accessor: Accessor, partner: Accessor) -> None:
    """Both are weak reads of a CTA's own shared memory. The first is checked for the two from now on."""
    partner.partner = accessor.partner
    accessor.partner = partner
    if accessor.shadow:
        enter_shadow(accessor, accessor.shadow)


# Pages.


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
def _page_of(accessor: Accessor, word: int) -> Page:
    pages = accessor.shadow.pages
    if not pages:
        pages = _new_directory(accessor.checker, accessor.shadow)
    return pages[word >> PAGE_SHIFT]


@seldom
def _new_histories(checker: Checker) -> Pointer[History | None]:
    checker.page_bytes += 8 * PAGE_WORDS
    return pointer(History | None, checker.heap.allocate(8 * PAGE_WORDS, _PURPOSE))


@inlined
def _at(histories: Pointer[History | None] | None, index: int) -> History | None:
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


# Entries.


@inlined
def _entry(checker: Checker, access: Access, lanes: int, bytes_: int, earlier: History | None) -> History:
    entry = checker.arena.new(History)
    entry.access = access
    entry.earlier = earlier
    entry.lanes = lanes
    entry.bytes = bytes_
    entry.until_pruned = max(earlier.until_pruned - 1, 0) if earlier else _SHORTEST_PRUNED
    return entry


@native
def _summarise(entry: History) -> History:
    """Fill in what an entry of a strong history says of the whole list."""
    scope = entry.access.kind.scope
    earlier = entry.earlier
    entry.least_scope = min(scope, earlier.least_scope) if earlier else scope
    entry.spread = max(earlier.spread, distance(entry.access, earlier.access)) if earlier else Scope.CTA
    return entry


@inlined
def _with_access(accessor: Accessor, old: History | None, bytes_: int) -> History:
    """A history with this access added. The entry of the same lane's last run of the instruction goes."""
    access = accessor.access
    if old and old.bytes == bytes_:
        last = old.access
        if last is access:
            old.lanes |= accessor.lanes
            return old
        is_repeated = (
            last.kind is access.kind and last.agent == access.agent and not old.lanes & ~accessor.lanes
        )
        if is_repeated and not (access.kind.observes and old.earlier):
            old = old.earlier
    if old and not old.until_pruned:
        old = _pruned(accessor, old, bytes_)
    return _entry(accessor.checker, access, accessor.lanes, bytes_, old)


@seldom
def _pruned(accessor: Accessor, history: History | None, bytes_: int) -> History | None:
    """Without the entries that a later run of the same instruction stands for, and those of past launches."""
    checker = accessor.checker
    kind = accessor.kind
    seen = temporary_array(History | None, _SEEN_SLOTS)
    fill_bytes(address_of(seen), 0, 8 * _SEEN_SLOTS)
    reverse: History | None = None
    while history:
        earlier = history.access
        slot = (earlier.agent >> 4 ^ earlier.agent >> 24 ^ address_of(earlier.kind) >> 4) % _SEEN_SLOTS
        later = seen[slot]
        is_needed = not later or not _stands_for(later, history)
        is_replaceable = earlier.kind is kind or (earlier.time <= checker.launch_start and not kind.scope)
        if is_replaceable and not history.bytes & ~bytes_ and kind.scope in (Scope.WEAK, Scope.GPU):
            is_needed &= unordered_lanes(accessor, history) != 0
        if is_needed or earlier.kind.observes:
            seen[slot] = history
            reverse = _entry(checker, earlier, history.lanes, history.bytes, reverse)
        history = history.earlier
    length = 0
    kept: History | None = None
    while reverse:
        entry = reverse
        reverse = entry.earlier
        entry.earlier = kept
        length += 1
        entry.until_pruned = max(length, _SHORTEST_PRUNED)
        kept = _summarise(entry)
    return kept


@inlined
def _stands_for(later: History, earlier: History) -> bool:
    is_same_source = later.access.kind is earlier.access.kind and later.access.agent == earlier.access.agent
    return is_same_source and not earlier.lanes & ~later.lanes and not earlier.bytes & ~later.bytes


# Comparing.


@inlined
def _is_ordered(accessor: Accessor, entry: History, word: int, bytes_: int, writes: History | None) -> bool:
    """Judge one earlier access that conflicts with this one."""
    if entry.access.time <= accessor.checker.settled:
        return True
    lanes = unordered_lanes(accessor, entry)
    if lanes and not judge(accessor, entry, lanes, word, bytes_, writes):
        accessor.has_result = False
        return False
    judge_ordered(accessor, entry, word)
    return True


@native
def _compare(
    accessor: Accessor, history: History | None, word: int, bytes_: int, writes: History | None
) -> None:
    while history:
        if history.bytes & bytes_:
            _is_ordered(accessor, history, word, bytes_, writes)
        history = history.earlier


@seldom
def _compare_strong(accessor: Accessor, history: History | None, word: int, bytes_: int) -> None:
    """A write that a strong read has observed comes before all that follows the read, and so does each write
    that a chain of updates leads back to.
    """
    is_observed = False
    while history:
        kind = history.access.kind
        if history.bytes & bytes_:
            is_conflict = kind.writes or accessor.kind.writes
            if is_conflict and not (is_observed and kind.writes):
                _is_ordered(accessor, history, word, bytes_, None)
            if kind.observes and not is_observed and history.least_scope >= history.spread:
                is_observed = unordered_lanes(accessor, history) != history.lanes
            if kind.writes and not kind.is_update:
                is_observed = False
        history = history.earlier


@native
def _survivors(
    accessor: Accessor, history: History | None, word: int, bytes_: int, writes: History | None
) -> History | None:
    """Compare a weak write with a history. Gives the entries that it does not stand for."""
    kept: History | None = None
    while history:
        left = history.bytes
        if left & bytes_ and _is_ordered(accessor, history, word, bytes_, writes):
            left &= ~bytes_
        if left:
            kept = _entry(accessor.checker, history.access, history.lanes, left, kept)
        history = history.earlier
    return kept


@seldom
def _other_bytes(checker: Checker, history: History | None, bytes_: int) -> History | None:
    """The strong accesses that a weak write of some bytes does not replace."""
    if bytes_ == _WHOLE_WORD:
        return None
    kept: History | None = None
    while history:
        if history.bytes & ~bytes_:
            kept = _summarise(_entry(checker, history.access, history.lanes, history.bytes & ~bytes_, kept))
        history = history.earlier
    return kept


# One word.


@inlined
def _read_word(accessor: Accessor, page: Page, word: int, bytes_: int, is_recorded: bool) -> None:
    index = word & PAGE_WORDS - 1
    writes = _at(page.writes, index)
    strong = _at(page.strong, index)
    if not accessor.has_result or writes is not accessor.old_writes or strong is not accessor.old_strong:
        accessor.has_result = True
        accessor.old_writes = writes
        accessor.old_strong = strong
        if strong or not is_cleared(accessor, writes):
            _compare_read(accessor, writes, strong, word, bytes_)
    if not is_recorded:
        return
    if not page.reads:
        page.reads = _new_histories(accessor.checker)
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
        _compare(reader, writes, word, bytes_, writes)
        if strong:
            _compare_strong(reader, strong, word, bytes_)
        accessor.has_result = reader.has_result
        reader = reader.partner


@native
def _with_reads(accessor: Accessor, history: History | None, bytes_: int) -> History | None:
    reader: Accessor | None = accessor
    while reader:
        history = _with_access(reader, history, bytes_)
        reader = reader.partner
    return history


@native
def _with_launch(accessor: Accessor, old: History | None) -> History:
    """Only another launch can race with this read, so one read of the word stands for all of this one."""
    checker = accessor.checker
    if checker.may_release:
        return _with_access(accessor, old, _WHOLE_WORD)
    if old and old.access.time > checker.launch_start:
        return old
    while old and old.access.time <= checker.settled:
        old = old.earlier
    return _with_access(accessor, old, _WHOLE_WORD)


@inlined
def _sole_entry(accessor: Accessor, bytes_: int) -> History:
    """A history of only this write. The words of a copy share one, whatever they had before."""
    last = accessor.new_writes
    is_own = last is not None and last.access is accessor.access and last.lanes == accessor.lanes
    if last and is_own and last.bytes == bytes_ and not last.earlier:
        return last
    return _entry(accessor.checker, accessor.access, accessor.lanes, bytes_, None)


@inlined
def _write_word(accessor: Accessor, page: Page, word: int, bytes_: int) -> None:
    checker = accessor.checker
    index = word & PAGE_WORDS - 1
    if not page.writes:
        page.writes = _new_histories(checker)
    writes = page.writes[index]
    reads = _at(page.reads, index)
    strong = _at(page.strong, index)
    is_same = writes is accessor.old_writes and reads is accessor.old_reads and strong is accessor.old_strong
    if not accessor.has_result or not is_same:
        accessor.has_result = True
        accessor.old_writes = writes
        accessor.old_reads = reads
        accessor.old_strong = strong
        is_whole = bytes_ == _WHOLE_WORD
        if not reads or (is_whole and reads is accessor.cleared):
            accessor.new_reads = None
        elif is_whole and is_cleared(accessor, reads):
            accessor.cleared = reads
            accessor.new_reads = None
        else:
            accessor.new_reads = _survivors(accessor, reads, word, bytes_, writes)
        accessor.new_strong = None
        if strong:
            _compare_strong(accessor, strong, word, bytes_)
            accessor.new_strong = _other_bytes(checker, strong, bytes_)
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
    if is_repeated and not _is_ordered(accessor, writes, word, bytes_, writes):
        lanes = accessor.lanes | (writes.lanes if writes.access is accessor.access else 0)
        earlier = writes.earlier if writes.access is accessor.access else writes
        return _entry(accessor.checker, accessor.access, lanes, bytes_, earlier)
    kept = _survivors(accessor, writes, word, bytes_, writes)
    if kept and not kept.until_pruned:
        kept = _one_of_each_instruction(accessor.checker, kept)
    return _entry(accessor.checker, accessor.access, accessor.lanes, bytes_, kept)


@seldom
def _one_of_each_instruction(checker: Checker, writes: History | None) -> History | None:
    """These writes race with each other, which has been reported. More of the same would tell nothing new."""
    kept: History | None = None
    while writes:
        twin = kept
        while twin and not (twin.access.kind is writes.access.kind and twin.bytes == writes.bytes):
            twin = twin.earlier
        if not twin:
            kept = _entry(checker, writes.access, writes.lanes, writes.bytes, kept)
        writes = writes.earlier
    return kept


@seldom
def _strong_word(accessor: Accessor, page: Page, word: int, bytes_: int) -> None:
    checker = accessor.checker
    kind = accessor.kind
    index = word & PAGE_WORDS - 1
    writes = _at(page.writes, index)
    _compare(accessor, writes, word, bytes_, writes)
    if kind.writes:
        _compare(accessor, _at(page.reads, index), word, bytes_, writes)
    if not page.strong:
        page.strong = _new_histories(checker)
    strong = page.strong[index]
    if strong and min(strong.least_scope, kind.scope) < max(
        strong.spread, distance(strong.access, accessor.access)
    ):
        _compare_strong(accessor, strong, word, bytes_)
    if kind.is_volatile and checker.is_strict and accessor.shadow.space == Space.SHARED_CTA:
        judge_volatile(accessor, strong, word)
    if strong and kind.is_update and strong.access is accessor.access:  # Each lane observes the one before.
        page.strong[index] = _summarise(_entry(checker, accessor.access, accessor.lanes, bytes_, strong))
    else:
        page.strong[index] = _summarise(_with_access(accessor, strong, bytes_))


@seldom
def _synchronise(accessor: Accessor, page: Page, word: int) -> None:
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
        page.releases = pointer(Release | None, address_of(_new_histories(accessor.checker)))
    if page.releases:
        page.releases[index] = sequence


# Accesses of any size.


@native
def enter_shadow(accessor: Accessor, shadow: Shadow) -> None:
    """The accesses that follow are to this memory."""
    accessor.shadow = shadow
    _change_viewpoint(accessor)
    accessor.has_result = accessor.has_new_reads = False
    owner = shadow.owner
    is_visit = accessor.kind.agent != Agent.THREAD or owner is not accessor.warp.cta
    if owner and is_visit and shadow.space == Space.SHARED_CTA:
        note_visit(accessor, owner)
    if accessor.partner:
        enter_shadow(accessor.partner, shadow)


@inlined
def _is_recorded(accessor: Accessor) -> bool:
    """A read needs no record if nothing that may still run can write the memory."""
    checker = accessor.checker
    return not (checker.is_awaited and accessor.shadow.read_only_at == checker.launch_start)


@inlined
def is_settled_read(accessor: Accessor) -> bool:
    """Whether only a later launch can race with the access, whichever lane makes it."""
    checker = accessor.checker
    if accessor.kind.writes or accessor.kind.scope or accessor.shadow.read_only_at != checker.launch_start:
        return False
    return checker.settled >= checker.launch_start and (checker.is_awaited or not checker.may_release)


@native
def _record_settled_read(accessor: Accessor, offset: int, size: int) -> None:
    """It stands for the reads of earlier launches, and for all others of its own."""
    checker = accessor.checker
    entry: History | None = None
    for word in range(offset >> 2, offset + size + 3 >> 2):
        page = _page_of(accessor, word)
        if not page.reads:
            page.reads = _new_histories(checker)
        old = page.reads[word & PAGE_WORDS - 1]
        if not old or old.access.time <= checker.launch_start:
            entry = entry if entry else _entry(checker, accessor.access, accessor.lanes, _WHOLE_WORD, None)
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
            _check_whole_word(accessor, _page_of(accessor, word), word)


@inlined
def _check_whole_word(accessor: Accessor, page: Page, word: int) -> None:
    if accessor.kind.writes:
        _write_word(accessor, page, word, _WHOLE_WORD)
    else:
        _read_word(accessor, page, word, _WHOLE_WORD, _is_recorded(accessor))


@inlined
def _is_uniform_chunk(histories: Pointer[History | None] | None, index: int) -> bool:
    differences = 0
    if histories:
        for word in unrolled(_CHUNK_WORDS):
            differences |= address_of(histories[index + word]) ^ address_of(histories[index])
    return not differences


@inlined
def _spread_over_chunk(histories: Pointer[History | None] | None, index: int) -> None:
    if histories:
        first = histories[index]
        for word in unrolled(_CHUNK_WORDS):
            histories[index + word] = first


@native
def _check_chunk(accessor: Accessor, word: int) -> None:
    """A weak access to the 16 bytes of a thread's longest vector, which mostly have the same histories."""
    page = _page_of(accessor, word)
    index = word & PAGE_WORDS - 1
    if page.strong or not (_is_uniform_chunk(page.writes, index) and _is_uniform_chunk(page.reads, index)):
        check_line(accessor, word // _LINE_WORDS, 15 << word % _LINE_WORDS)
        return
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
        bytes_ = _WHOLE_WORD << max(offset - 4 * word, 0) & _WHOLE_WORD >> max(4 * word + 4 - end, 0)
        page = _page_of(accessor, word)
        accessor.has_result = accessor.has_new_reads = False
        if kind.scope:
            _strong_word(accessor, page, word, bytes_)
        elif kind.writes:
            _write_word(accessor, page, word, bytes_)
        else:
            _read_word(accessor, page, word, bytes_, _is_recorded(accessor))
    accessor.has_result = accessor.has_new_reads = False
    if kind.scope and kind.agent == Agent.THREAD:
        _synchronise(accessor, _page_of(accessor, offset >> 2), offset >> 2)


# Lines.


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
    while words and is_cleared(accessor, _at(histories, index + lowest_bit(words))):
        words &= words - 1
    return not words


@native
def check_line(accessor: Accessor, line: int, words: int) -> None:
    """A weak access to the words of a mask. Each run of words with the same histories is judged once."""
    start = line * _LINE_WORDS
    page = _page_of(accessor, start)
    index = start & PAGE_WORDS - 1
    is_writing = accessor.kind.writes
    is_recorded = is_writing or _is_recorded(accessor)
    repeats = words & words << 1
    same_writes = repeats & _as_the_word_before(page.writes, index)
    if is_writing or not _are_cleared(accessor, page.writes, index, words & ~same_writes):
        repeats = same_writes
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
