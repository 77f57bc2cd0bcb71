"""The instructions of a function, with an index by name, by opcode and by callee.

Most instructions of a real kernel are never asked about, and reading them all takes longer than every check
together. So a line in LLVM's own plain spelling is only indexed, and is read when it is first asked for.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from .instructions import Call, InlineAsm, Instruction
from .source import Edit, Source, Span
from .values import Operation, Value

Callee = str | InlineAsm
"""The name of a function or of a pointer, or inline asm."""

Entry = Instruction | tuple[int, int]
"""A plain line that has not been read is where it starts and ends."""

_LOCAL = re.compile(r"%[-\w.$]+", re.A)
_MOST_SEARCHES = 40
"""After so many questions about users, an index of every name is quicker than a search for each."""


class Block(NamedTuple):
    name: str
    first: int
    """The index of its first instruction."""
    is_labelled: bool
    """Whether the text gives its name."""


class Body:
    def __init__(self, source: Source, read: Callable[[int], Instruction]) -> None:
        self.blocks: list[Block] = []
        self.has_opaque = False
        self._source = source
        self._searches = 0
        self._read = read
        self._entries: list[Entry] = []
        self._by_name: dict[str, int] = {}
        self._by_opcode: dict[str, list[int]] = defaultdict(list)
        self._by_callee: dict[Callee, list[int]] = defaultdict(list)

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, entry: Entry, name: str, opcode: str, callee: Callee | None) -> None:
        """For the parser."""
        index = len(self._entries)
        self._entries.append(entry)
        self._by_name[name] = index
        self._by_opcode[opcode].append(index)
        if callee:
            self._by_callee[callee].append(index)

    def add_also(self, opcode: str) -> None:
        """For the parser: list the last instruction under `load atomic`, or an attachment's name, too."""
        self._by_opcode[opcode].append(len(self._entries) - 1)

    def __getitem__(self, index: int) -> Instruction:
        entry = self._entries[index]
        if not isinstance(entry, Instruction):
            entry = self._entries[index] = self._read(entry[0])
        entry.index = index
        return entry

    def _known(self, indexes: Iterable[int]) -> list[Instruction]:
        return [instruction for instruction in map(self.__getitem__, indexes) if not instruction.is_opaque]

    def instructions(self) -> list[Instruction]:
        return self._known(range(len(self)))

    def with_expressions(self, *opcodes: str) -> list[Instruction]:
        """Those with some opcodes, and all that may have a constant expression, which no plain line has."""
        read = {index for index, entry in enumerate(self._entries) if isinstance(entry, Instruction)}
        return self._known(sorted(read.union(*(self._by_opcode.get(opcode, ()) for opcode in opcodes))))

    @property
    def opcodes(self) -> Iterable[str]:
        return self._by_opcode.keys()

    def having(self, *opcodes: str) -> list[Instruction]:
        """The instructions with any of some opcodes, in their order."""
        if self._by_opcode.keys().isdisjoint(opcodes):
            return []
        return self._known(sorted(index for opcode in opcodes for index in self._by_opcode.get(opcode, ())))

    def flagged(self, opcodes: Iterable[str], flag: str) -> list[Edit]:
        """The edits that give a flag to every instruction with one of some opcodes."""
        edits = []
        for opcode in opcodes:
            for entry in map(self._entries.__getitem__, self._by_opcode.get(opcode, ())):
                if isinstance(entry, Instruction):
                    end = entry.opcode_span.end
                else:
                    end = self._source.text.index(f" {opcode} ", *entry) + 1 + len(opcode)
                edits.append(Edit(self._source, end, end, f" {flag}"))
        return edits

    @property
    def callees(self) -> Iterable[Callee]:
        return self._by_callee.keys()

    @cached_property
    def templates(self) -> list[InlineAsm]:
        """The callees that are inline asm."""
        return [callee for callee in self._by_callee if isinstance(callee, InlineAsm)]

    def count_calls(self, callee: Callee) -> int:
        """An `invoke` or a `callbr` does not count."""
        if "invoke" in self._by_opcode or "callbr" in self._by_opcode:
            return sum(call.opcode == "call" for call in self.calls_of(callee))
        return len(self._by_callee.get(callee, ()))

    def calls_of(self, *callees: Callee) -> list[Call]:
        """In their order."""
        if not callees:
            return []
        indexes = sorted([index for callee in callees for index in self._by_callee.get(callee, ())])
        return [call for call in map(self.__getitem__, indexes) if isinstance(call, Call)]

    def ordinary_calls(self) -> list[Call]:
        """Not of intrinsics or of inline asm."""
        names = (name for name in self.callees if isinstance(name, str) and not name.startswith("@llvm."))
        return self.calls_of(*names)

    def definition(self, value: Value) -> Instruction | None:
        index = self._by_name.get(value.text) if value.kind == "local" else None
        instruction = None if index is None else self[index]
        return None if instruction and instruction.is_opaque else instruction

    def operation(self, value: Value) -> Instruction | Operation | None:
        """The instruction that defines a value, or the constant expression that it is."""
        return value.made if isinstance(value.made, Operation) else self.definition(value)

    @cached_property
    def _mentions(self) -> dict[str, list[int]]:
        """The instructions that may use each name."""
        mentions = defaultdict(list)
        for index, entry in enumerate(self._entries):
            if isinstance(entry, Instruction):
                names = {operand.text for operand in entry.operands}
            else:
                names = set(_LOCAL.findall(self._source.text, *entry))
            for name in names:
                mentions[name].append(index)
        return mentions

    def users(self, name: str) -> list[Instruction]:
        """The instructions that have a value among their operands."""
        self._searches += 1
        is_worth_an_index = self._searches > _MOST_SEARCHES or self._has_quoted_names
        candidates = self._known(self._mentions.get(name, ()) if is_worth_an_index else self._spelling(name))
        return [one for one in candidates if any(operand.text == name for operand in one.operands)]

    @cached_property
    def _extent(self) -> tuple[int, int]:
        return _start(self._entries[0]), self[len(self) - 1].end

    @cached_property
    def _has_quoted_names(self) -> bool:
        return self._source.text.find('%"', *self._extent) >= 0

    def _spelling(self, name: str) -> list[int]:
        """The instructions whose text has a name."""
        spelled = re.compile(rf"{re.escape(name)}(?![-\w.$])", re.A)
        uses = spelled.finditer(self._source.text, *self._extent)
        indexes = (bisect_right(self._entries, use.start(), key=_start) - 1 for use in uses)
        return list(dict.fromkeys(indexes))

    def block_number(self, instruction: Instruction) -> int:
        return bisect_right(self.blocks, instruction.index, key=lambda block: block.first) - 1

    def terminator(self, number: int) -> Instruction:
        """The last instruction of a block."""
        return self[(self.blocks[number + 1].first if number + 1 < len(self.blocks) else len(self)) - 1]

    def at(self, offset: int) -> Instruction | None:
        index = bisect_right(self._entries, offset, key=_start) - 1
        return self[index] if index >= 0 and offset < self[index].end else None

    def at_entry(self, *instructions: str) -> Edit:
        start = _start(self._entries[0])
        return Span(self._source, start, start).replaced("".join(f"{text} " for text in instructions))


def _start(entry: Entry) -> int:
    return entry.start if isinstance(entry, Instruction) else entry[0]
