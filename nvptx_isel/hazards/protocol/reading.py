"""Find the steps of a function, in its intrinsics, its inline asm and its accesses to memory."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial

from ...ir.asm import AsmCall
from ...ir.expressions import Expression, lead_in, read_expression
from ...ir.layout import Layout
from ...ir.source import Span
from ...ir.symbols import Function
from ...ir.syntax import END, NAME, START, Operand, OperandReader, plain_name, read_integer, unmask
from ...ptx.tokens import Statement, integer, read_operands
from ...regexes import regex
from ...tables.matches import Asm, Match, Module
from ...tables.operands import UNKNOWN, asm_operand, printed_operands
from .steps import MENTION, Guard, Meaning, Step, meaning, no_operand

FLAT_PREFIX = "isel."
POSITION = "isel.position"
"""In a flattened module, a call of this before an instruction says where the user wrote that."""

_CLUES = "mbarrier", "async.bulk"
_CALL = regex(rf"call(?<={START}call){END}[^@%\"]*+(@{NAME}|%)?", re.A)
_TRANSPARENT = "@llvm.", "@vprintf", "@__assertfail", "@__nv_", "@__nvvm_reflect", f"@{POSITION}"
_OLD_MEETINGS = regex(r"@llvm\.nvvm\.(barrier0.*|barrier|barrier\.(n|sync.*)|bar\.sync)")
_BLOCK_ACCESSES = "@llvm.memset", "@llvm.memcpy", "@llvm.memmove"
_READ, _WRITE = frozenset(["read"]), frozenset(["write"])
_ACCESSES = {"load": _READ, "store": _WRITE, "atomicrmw": _READ | _WRITE, "cmpxchg": _READ | _WRITE}


def has_protocol(module: Module, kernel: Function | None = None) -> bool:
    """A quick look at the text of the module, or of a kernel and the functions that it reaches."""
    text, symbols = module.source.text, module.symbols
    if not kernel or len(symbols.functions) == 1:
        return module.source.may_have(*_CLUES)
    functions = (
        symbols.by_name[name] for name in symbols.reachable([kernel.name]) if name in symbols.by_name
    )
    return any(text.find(clue, *function.body) >= 0 for function in functions for clue in _CLUES)


def is_whole(module: Module, kernel: Function) -> bool:
    """Whether it has no stack slot, and calls no function of the module."""
    symbols = module.symbols
    if module.source.may_have("alloca") and module.source.masked.find("alloca", *kernel.body) >= 0:
        return False
    return len(symbols.functions) == 1 or not any(name in symbols.by_name for name in kernel.references)


def needs_flattening(module: Module) -> bool:
    kernels = module.symbols.kernels if has_protocol(module) else []
    return any(not is_whole(module, kernel) and has_protocol(module, kernel) for kernel in kernels)


class Reader:
    def __init__(self, module: Module, layout: Layout) -> None:
        self._module = module
        self._text = module.source.masked
        self._layout = layout
        self._meanings: dict[int, list[tuple[int, Meaning]]] = {}
        self._numbered: dict[int, list[Operand | None]] = {}
        self._operand_reader = OperandReader()
        self._mentions: dict[Function, Counter[str]] = {}

    @cached_property
    def _positions(self) -> tuple[list[int], list[int]]:
        return [match.at for match in self._module.matches], [asm.call.span[0] for asm in self._calls_of_asm]

    @cached_property
    def _calls_of_asm(self) -> list[Asm]:
        return [asm for asm in self._module.asm if asm.call.opening]

    def instructions(self, function: Function, kinds: frozenset[str] | None = None) -> list[Step]:
        """The steps in intrinsics and asm, or those of some kinds."""
        steps = []
        first, last = (bisect_left(self._positions[0], at) for at in (function.start, function.end))
        for match in self._module.matches[first:last]:
            found = meaning(match.form.opcode, printed_operands(match.form))
            if found and (not kinds or kinds & found.kinds):
                steps.append(self._from_intrinsic(function, match, found))
        first, last = (bisect_left(self._positions[1], at) for at in (function.start, function.end))
        for asm in self._calls_of_asm[first:last]:
            for index, found in self._meanings_in(asm):
                if not kinds or kinds & found.kinds:
                    steps.append(self._from_asm(function, asm, index, found))
        return steps

    def all_steps(self, function: Function) -> list[Step]:
        """In the order of the text."""
        steps = [*self.instructions(function), *self._calls(function), *self._accesses(function)]
        return sorted(steps, key=lambda step: step.span[0])

    def _meanings_in(self, asm: Asm) -> list[tuple[int, Meaning]]:
        if id(asm.statements) not in self._meanings:
            self._meanings[id(asm.statements)] = found = []
            for index, statement in enumerate(asm.statements):
                # What is not PTX has no opcode, and neither has a statement whose opcode is an operand.
                opcode = statement.opcode or "".join(MENTION.findall(statement.operands)[:1])
                if read := meaning(opcode, read_operands(statement.operands)):
                    found.append((index, read))
        return self._meanings[id(asm.statements)]

    def _from_intrinsic(self, function: Function, match: Match, found: Meaning) -> Step:
        operand = partial(_by_role, found.roles, (), lambda: match.operands)
        kinds = found.kinds
        if "wait" in kinds and not self._is_used(function, match.call.keyword):
            kinds = frozenset(["use"])
        return Step(kinds, match.form.opcode, match.span(self._module.source), operand)

    def _from_asm(self, function: Function, asm: Asm, index: int, found: Meaning) -> Step:
        statement, before, after = asm.statements[index], asm.statements[:index], asm.statements[index + 1 :]
        numbered = partial(self._operands, asm.call)
        kinds = found.kinds
        if "wait" in kinds and not any(later.guard for later in after):
            keyword = self._text.rfind("call", 0, asm.call.span[0])
            if "=" not in unmask(asm.call.constraints) or not self._is_used(function, keyword):
                kinds = frozenset(["use"])
        step = Step(kinds, statement.opcode, asm.call.span, partial(_by_role, found.roles, before, numbered))
        step.is_in_asm_loop = any(later.opcode.startswith("bra") for later in after)
        step.guard = lambda: _guard(statement, before, numbered, asm.call.span[0])
        return step

    def _operands(self, call: AsmCall) -> list[Operand | None]:
        if call.opening not in self._numbered:
            self._numbered[call.opening] = call.operands(self._module.source, self._operand_reader)
        return self._numbered[call.opening]

    def _is_used(self, function: Function, keyword: int) -> bool:
        name = lead_in(self._text, keyword)[1]
        if function not in self._mentions:
            names = re.compile(f"%{NAME}", re.A).findall(self._text, *function.body)
            self._mentions[function] = Counter(map(plain_name, names))
        return not name or self._mentions[function][plain_name(name)] > 1

    def _calls(self, function: Function) -> Iterator[Step]:
        for found in _CALL.finditer(self._text, *function.body):
            callee, span = found[1], (found.start(), found.start() + len("call"))
            if callee == "%":  # A pointer to a function, or the name of the result's type.
                call = read_expression(self._text, found.start())
                callee = call.tail if call and call.opcode == "call" else None
            name = plain_name(callee) if callee else "@llvm."
            if not name.startswith(_TRANSPARENT):
                yield Step(frozenset(["opaque"]), f"the call of {name}", span, no_operand)
            elif _OLD_MEETINGS.fullmatch(name):
                yield Step(frozenset(["meeting"]), "bar.sync", span, no_operand)
            elif name.startswith(_BLOCK_ACCESSES):
                yield Step(_WRITE, name[1:], span, partial(self._of_block_access, span, 0))
                if "memset" not in name:
                    yield Step(_READ, name[1:], span, partial(self._of_block_access, span, 1))

    def _accesses(self, function: Function) -> Iterator[Step]:
        for opcode, kinds in _ACCESSES.items():
            for found in self._module.source.find_word(opcode, END, function.body):
                yield Step(kinds, opcode, found.span(), partial(self._of_access, found.span()))

    def _of_access(self, span: Span, role: str) -> Operand:
        access = read_expression(self._text, span[0])
        if not access:
            return UNKNOWN
        pointer, value = (1, 0) if access.opcode == "store" else (0, -1)
        if role == "address":
            return _operand(access, pointer)
        shape = self._layout.shape(access.type or access.operands[value][0])
        return Operand("i64", str(shape.size), shape.size) if shape and role == "size" else UNKNOWN

    def _of_block_access(self, span: Span, pointer: int, role: str) -> Operand:
        call = read_expression(self._text, span[0])
        index = {"address": pointer, "size": 2}.get(role)
        return _operand(call, index) if call and index is not None and len(call.operands) > 2 else UNKNOWN


def _operand(expression: Expression, index: int) -> Operand:
    type_, value = expression.operands[index]
    return Operand(type_, value, read_integer(type_, value))


def _by_role(
    roles: Mapping[str, str],
    before: tuple[Statement, ...],
    numbered: Callable[[], Sequence[Operand | None]],
    role: str,
) -> Operand:
    return asm_operand(roles[role], before, numbered()) if role in roles else UNKNOWN


def _guard(
    statement: Statement,
    before: tuple[Statement, ...],
    numbered: Callable[[], Sequence[Operand | None]],
    at: int,
) -> Guard | None:
    """A predicate that cannot be followed is told from those of other calls by its position."""
    unknown = Guard(Operand("", "", attributes=f"{at} {statement.guard}"), 0, statement.is_negated)
    if any(earlier.opcode.startswith("bra") for earlier in before) and not statement.opcode.startswith(
        "mbarrier.t"
    ):
        return unknown
    if not statement.guard:
        return None
    for index in reversed(range(len(before))):
        shape, values = read_operands(before[index].operands)
        if values[:1] != (statement.guard,):
            continue
        test, number = before[index].words[:2], integer(values[-1])
        if (
            test not in (["setp", "eq"], ["setp", "ne"])
            or shape != "_,_,_"
            or number is None
            or before[index].guard
        ):
            return unknown
        operand = asm_operand(values[1], before[:index], numbered())
        return Guard(operand, number, (test[1] == "eq") != statement.is_negated) if operand.value else unknown
    operand = asm_operand(statement.guard, before, numbered())
    return Guard(operand, 0, statement.is_negated) if operand.value else unknown
