"""One template of inline asm: its statements, their control flow, and where their operands come from."""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

from .body import Body
from .operands import displaced, integer, placeholder

_KEEP_THE_ADDRESS = "mov", "cvta", "cvt", "mapa"
_BRANCHES = "bra", "brx"
_MOST_COPIES = 32
"""From one register to the next, on the way back to an operand."""

_Register = int | tuple[int, str]
"""The number of an operand, or a name with the scope that declares it."""


class Origin(NamedTuple):
    """An operand of the call plus a constant, or the constant alone."""

    operand: int | None
    offset: int = 0
    offset_operand: int | None = None
    """Another operand that is added, as in `[$0+$1]`."""
    is_mapped: bool = False
    """Whether a `mapa` is on the way."""


class Asm:
    def __init__(self, template: str, constraints: str) -> None:
        self._codes = constraints.split(",")
        for number, code in enumerate(self._codes):
            if code.lstrip("=*") == "m":  # LLVM prints such an operand in square brackets.
                template = re.sub(rf"\$(?:{number}\b|\{{{number}\}})", f"[${number}]", template)
        self.body = Body(template)
        self.statements = self.body.statements
        self.outputs = sum(code.startswith("=") and "*" not in code for code in self._codes)
        """They are numbered before the arguments of the call."""

    @cached_property
    def predicates(self) -> frozenset[str]:
        """The operands and registers that are declared as such."""
        names = {declared.name for declared in self.body.declarations if declared.type == "pred"}
        for number, code in enumerate(self._codes):
            if code.lstrip("=&+") == "b":
                names |= {f"${number}", f"${{{number}}}"}
        return frozenset(names)

    @cached_property
    def _flow(self) -> tuple[list[int], list[int]]:
        """For each statement, how many branches go back over it, and how many go forward over it."""
        count = len(self.statements)
        loops, skips = [0] * (count + 1), [0] * (count + 1)
        for index, statement in enumerate(self.statements):
            targets = [count] if statement.opcode in ("ret", "exit") else []
            if statement.words[0] in _BRANCHES:
                for target in self.body.targets(statement):
                    targets += [0, count] if target is None else [target]
            for target in targets:
                counts, first, end = (
                    (loops, target, index + 1) if target <= index else (skips, index + 1, target)
                )
                counts[first] += 1
                counts[end] -= 1
        return list(accumulate(loops)), list(accumulate(skips))

    def is_in_loop(self, index: int) -> bool:
        return self._flow[0][index] > 0

    def may_be_skipped(self, index: int) -> bool:
        return self._flow[1][index] > 0

    @cached_property
    def _writers(self) -> dict[_Register, list[int]]:
        writers = defaultdict(list)
        for index, statement in enumerate(self.statements):
            for first in statement.operands.items[:1]:
                for name in first.values if first.kind != "[" else ():
                    writers[self._register(name, index)].append(index)
        return dict(writers)

    def _register(self, name: str, index: int) -> _Register:
        """What a name means in the statement at `index`. `$0` and `${0}` are one operand."""
        number = placeholder(name)
        if number is not None:
            return number
        scope = self.statements[index].scope if index < len(self.statements) else 0
        declaration = self.body.declaration(scope, name)
        return declaration.scope if declaration else 0, name

    def writer(self, name: str, index: int) -> int | None:
        """The last statement before `index` that writes a register."""
        writers = self._writers.get(self._register(name, index), [])
        earlier = bisect_left(writers, index)
        return writers[earlier - 1] if earlier else None

    @cached_property
    def tested(self) -> frozenset[str]:
        """The predicates that guard a statement."""
        return frozenset(statement.guard for statement in self.statements if statement.guard)

    def origin(self, value: str, index: int) -> Origin | None:
        """What some text stands for in the statement at `index`. None if the asm computes it."""
        if (number := integer(value)) is not None:
            return Origin(None, number)
        base, displacement = displaced(value)
        offset, offset_operand, is_mapped = integer(displacement), placeholder(displacement), False
        if offset is None and offset_operand is None:
            return None
        for _ in range(_MOST_COPIES):
            if self._may_change(base, index):
                return None
            writer = self.writer(base, index)
            if writer is None:
                break
            statement = self.statements[writer]
            is_copy = statement.words[0] in _KEEP_THE_ADDRESS and statement.operands.shape.startswith("_,_")
            if not is_copy or statement.guard or self.may_be_skipped(writer):
                return None
            base, index = statement.operands.values[1], writer
            is_mapped |= statement.words[0] == "mapa"
        if (number := integer(base)) is not None:
            return Origin(None, number + (offset or 0), offset_operand, is_mapped)
        operand = placeholder(base)
        return None if operand is None else Origin(operand, offset or 0, offset_operand, is_mapped)

    def _may_change(self, name: str, index: int) -> bool:
        """Whether a loop round a statement may write a register after it."""
        if index >= len(self.statements) or not self.is_in_loop(index):
            return False
        writers = self._writers.get(self._register(name, index), [])
        later = bisect_left(writers, index)
        return later < len(writers) and self.is_in_loop(writers[later])


@lru_cache(maxsize=1024)
def read_asm(template: str, constraints: str) -> Asm:
    return Asm(template, constraints)
