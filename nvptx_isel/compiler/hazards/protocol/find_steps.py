"""Find the steps of a function, in its intrinsics, its inline asm and its accesses to memory."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache

from ....ir.body import Callee
from ....ir.entities import Function
from ....ir.instructions import Call, InlineAsm
from ....ir.layout import Layout
from ....ir.types import I64
from ....ir.values import integer
from ....ptx import operands as ptx
from ....ptx.asm import Asm, read_asm
from ....tables.forms import Form
from ....tables.reverse import printed_operands
from ...analysis.calls import NOT_GIVEN, Given, called_name, given
from ...select.matches import Match, Matched
from .steps import Guard, Meaning, Step, meaning, mentions

POSITION = "@nvptx-isel.position"
"""In a flattened module, a call of this before an instruction says where the user wrote that."""

_CLUES = "mbarrier", "async.bulk"
_TRANSPARENT = "llvm.", "vprintf", "__assertfail", "__nv_", "__nvvm_reflect", POSITION[1:]
_OLD_MEETINGS = {f"llvm.nvvm.{name}" for name in ("barrier", "barrier.n", "bar.sync")}
_OLD_MEETING_FAMILIES = "llvm.nvvm.barrier0", "llvm.nvvm.barrier.sync"
_BLOCK_ACCESSES = "llvm.memset", "llvm.memcpy", "llvm.memmove"
_READ, _WRITE, _USE = frozenset(["read"]), frozenset(["write"]), frozenset(["use"])
ACCESSES = {"load": _READ, "store": _WRITE, "atomicrmw": _READ | _WRITE, "cmpxchg": _READ | _WRITE}


def is_of_the_protocol(callee: Callee) -> bool:
    """Whether it has to do with barriers or bulk copies."""
    if isinstance(callee, str):
        texts = [called_name(callee)] if called_name(callee).startswith("llvm.") else []
    else:
        texts = [statement.opcode or statement.text for statement in read_asm(*callee).statements]
    return any(clue in text for text in texts for clue in _CLUES)


@lru_cache(maxsize=4096)
def _form_meaning(form: Form) -> Meaning | None:
    return meaning(form.opcode, printed_operands(form))


@lru_cache(maxsize=1024)
def _asm_meanings(template: InlineAsm) -> dict[int, Meaning]:
    found = {}
    for index, statement in enumerate(read_asm(*template).statements):
        # What is not PTX has no opcode, and neither has a statement whose opcode is an operand.
        opcode = statement.opcode or "".join(mentions(statement.text)[:1])
        if read := meaning(opcode, statement.operands):
            found[index] = read
    return found


class Finder:
    def __init__(self, matched: Matched, layout: Layout) -> None:
        self._matched = matched
        self._layout = layout

    @cached_property
    def _matches(self) -> dict[Function, list[tuple[Match, Meaning]]]:
        found = defaultdict(list)
        for match in self._matched.matches:
            if read := _form_meaning(match.form):
                found[match.function].append((match, read))
        return found

    def instructions(self, function: Function, kinds: frozenset[str] | None = None) -> Iterator[Step]:
        """The steps in intrinsics and asm, or those of some kinds."""

        def is_wanted(read: Meaning) -> bool:
            return not kinds or bool(kinds & read.kinds)

        for match, read in self._matches.get(function, ()):
            if is_wanted(read):
                yield _from_intrinsic(match, read)
        for callee in function.body.templates:
            wanted = [(index, read) for index, read in _asm_meanings(callee).items() if is_wanted(read)]
            for call in function.body.calls_of(callee) if wanted else ():
                yield from (_from_asm(call, read_asm(*callee), index, read) for index, read in wanted)

    def all_steps(self, function: Function) -> list[Step]:
        """In the order of the text."""
        steps = [*self.instructions(function), *_calls(function), *self._accesses(function)]
        for step in steps:
            if "wait" in step.kinds and not _is_tested(function, step):
                step.kinds = _USE
        return sorted(steps, key=lambda step: step.position)

    def _accesses(self, function: Function) -> Iterator[Step]:
        for access in function.body.having(*ACCESSES):
            size = Given(integer(I64, self._layout.size(access.accessed) or 1))
            yield Step(
                ACCESSES[access.opcode],
                access.opcode,
                access,
                {"address": Given(access.pointer), "size": size},
            )


def _from_intrinsic(match: Match, read: Meaning) -> Step:
    def operand(text: str) -> Given:
        slot, number = ptx.placeholder(text), ptx.integer(text)
        if slot is not None:
            return match.given(slot)
        return NOT_GIVEN if number is None else Given(integer(I64, number))

    return Step(
        read.kinds, match.form.opcode, match.call, {role: operand(text) for role, text in read.roles.items()}
    )


def _from_asm(call: Call, asm: Asm, index: int, read: Meaning) -> Step:
    operands = {role: given(call, asm, text, index) for role, text in read.roles.items()}
    step = Step(read.kinds, asm.statements[index].opcode, call, operands)
    step.is_in_asm_loop = asm.is_in_loop(index)
    step.guard = _guard(call, asm, index, is_retried="wait" in read.kinds and step.is_in_asm_loop)
    return step


def _guard(call: Call, asm: Asm, index: int, is_retried: bool) -> Guard | None:
    """The branches round a wait are those of its own loop."""
    statement = asm.statements[index]
    if asm.may_be_skipped(index) and not is_retried:
        return Guard(NOT_GIVEN, 0, False, (call.index, index))
    if not statement.guard:
        return None
    operand, number, is_equal = NOT_GIVEN, 0, statement.is_negated
    writer = asm.writer(statement.guard, index)
    if writer is None:
        operand = given(call, asm, statement.guard, index)
    else:
        test = asm.statements[writer]
        values = test.operands.values
        is_plain = test.words[:2] in (["setp", "eq"], ["setp", "ne"]) and test.operands.shape == "_,_,_"
        if is_plain and not test.guard and (compared := ptx.integer(values[2])) is not None:
            operand, number = given(call, asm, values[1], writer), compared
            is_equal = (test.words[1] == "eq") != statement.is_negated
    return Guard(
        operand, number, is_equal, None if operand.value.text else (call.index, statement.guard, writer)
    )


def _is_tested(function: Function, wait: Step) -> bool:
    """Whether anything looks at its answer."""
    call = wait.instruction
    if isinstance(call, Call) and call.asm:
        last = read_asm(*call.asm).statements[-1]
        if wait.is_in_asm_loop or (read_asm(*call.asm).tested and last.opcode != wait.opcode):
            return True
    return bool(call.name and function.body.users(call.name))


def _calls(function: Function) -> Iterator[Step]:
    body = function.body
    for callee in body.callees:
        if not isinstance(callee, str):
            continue
        name = called_name(callee)
        if not name.startswith(_TRANSPARENT):
            yield from (
                Step(frozenset(["opaque"]), f"the call of {callee}", call, {})
                for call in body.calls_of(callee)
            )
        elif name in _OLD_MEETINGS or name.startswith(_OLD_MEETING_FAMILIES):
            yield from (Step(frozenset(["meeting"]), "bar.sync", call, {}) for call in body.calls_of(callee))
        elif name.startswith(_BLOCK_ACCESSES):
            for call in body.calls_of(callee):
                destination, source, size = [*map(Given, call.operands), *[NOT_GIVEN] * 3][:3]
                yield Step(_WRITE, name, call, {"address": destination, "size": size})
                if "memset" not in name:
                    yield Step(_READ, name, call, {"address": source, "size": size})
