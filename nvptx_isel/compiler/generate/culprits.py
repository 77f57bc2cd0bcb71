"""Find the line of a failure that LLVM reports without one, by giving it less and less of the module."""

import re
import signal
from bisect import bisect_left
from collections.abc import Callable, Sequence

from ...diagnostics import CompileError
from ...ir.entities import Function, Variable
from ...ir.instructions import Instruction
from ...ir.module import Module, parse
from ...ir.source import Edit, Source, Span
from ...ir.types import I1, VOID, StructType
from ..backend.messages import message_lines
from ..backend.process import Reply

_KEPT = "phi", "alloca", "extractvalue", "invoke", "callbr"
"""They shape the function, or their type is not worked out."""

Attempt = Callable[[Source], Reply]


def culprit(module: Module, sent: Source, failure: Reply, attempt: Attempt) -> Span | None:
    """In the user's module, the last thing that the failure needs when all before it is taken away."""
    is_killed = (
        failure.status == "died" and not failure.stderr and failure.text != f"signal {signal.SIGSEGV:d}"
    )
    if failure.status not in ("died", "verify") or is_killed:
        return None
    try:
        given = parse(sent)
    except CompileError:
        return None
    parts = _parts(given)

    def is_cured(count: int) -> bool:
        edits = [edit for _, _, removal in parts[:count] for edit in removal]
        return _symptom(attempt(given.printed(edits))) != _symptom(failure)

    count = bisect_left(range(len(parts) + 1), True, lo=1, key=is_cured)
    if count > len(parts):
        return None
    name, span, _ = parts[count - 1]
    if span.line:
        return span
    symbol = module.symbols.get(name)  # The optimiser or the linker has printed the module anew.
    return symbol.name_span if symbol else None


def _symptom(reply: Reply) -> str:
    """The first line that LLVM says, less the numbers that it gives its nodes."""
    if reply.status == "ok":
        return ""
    lines = message_lines(reply.stderr if reply.status == "died" else reply.text)
    return re.sub(r"\bt\d+", "t", lines[0]) if lines else f"{reply.status}: {reply.text}"


def _parts(module: Module) -> list[tuple[str, Span, Sequence[Edit]]]:
    """Each with its symbol, and the edits that take it away: instructions, functions, and then variables."""
    parts: list[tuple[str, Span, Sequence[Edit]]] = []
    for function in module.functions:
        for one in function.body.instructions():
            if one.opcode not in _KEPT and not one.labels and one.opcode not in ("ret", "unreachable"):
                parts.append((function.name, one.opcode_span, [_without_instruction(one)]))
    symbols: list[Function | Variable] = [*module.ordinary_functions, *module.variables.values()]
    for symbol in symbols:
        if not symbol.name.startswith("@llvm."):
            parts.append((symbol.name, symbol.name_span, [_without_symbol(symbol)]))
    return parts


def _without_instruction(instruction: Instruction) -> Edit:
    if instruction.type == VOID:
        return instruction.span.replaced("")
    type_ = StructType([instruction.accessed, I1]) if instruction.opcode == "cmpxchg" else instruction.type
    return instruction.replaced(f"load volatile {type_}, ptr inttoptr (i64 4096 to ptr)")


def _without_symbol(symbol: Function | Variable) -> Edit:
    if isinstance(symbol, Function):
        return symbol.span.replaced(f"declare void {symbol.name}()")
    return symbol.span.replaced(f"{symbol.name} = external addrspace({symbol.space}) global i8")
