"""What LLVM 23 and 24 spell anew, as far as LLVM 22 cannot be told it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...diagnostics import listed
from ...ir.atomics import swap_loop
from ...ir.emitter import Names
from ...ir.instructions import Call
from ...ir.module import Module
from ...ir.parse.values import parse_type
from ...ir.types import CLUSTER, GENERIC, GLOBAL, LOCAL, SHARED
from ...ir.values import integer
from ...tables.model import Model
from ...tables.rules import Respelling
from ..analysis.calls import called_name

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

_WRITABLE = GENERIC, GLOBAL, SHARED, LOCAL, CLUSTER


def respelled_calls(module: Module, model: Model) -> Iterator[tuple[Call, Respelling]]:
    """The calls of intrinsics that LLVM 22 has under another name, or without a last operand."""
    for callee, functions in module.callers.items():
        name = called_name(callee) if isinstance(callee, str) else ""
        rule = model.respelling(name)
        for function in functions if rule and not model.owns(name) else ():
            yield from (
                (call, rule)
                for call in function.body.calls_of(callee)
                if rule and len(call.operands) == rule.arity
            )


def newer_mistakes(module: Module, model: Model) -> Iterator[Diagnostic]:
    said = set()
    for item in module.items:
        for code, message, span, advice in item.unspellable:
            if code == "syntax" or message not in said:
                said.add(message)
                yield module.report(code, message, span, help=advice)
    for call, (_, _, last) in respelled_calls(module, model):
        operand = call.operands[-1] if last else None
        if last and operand and (operand.type != last.type or operand.integer not in range(len(last.values))):
            message = f"LLVM 22 lacks {call.callee[1:]} with {last.name} = {str(operand)[:80]}"
            values = listed((str(integer(parse_type(last.type), i)) for i in range(len(last.values))), "or")
            advice = (f"pass {values}, or give the intrinsic a pattern with --tables",)
            yield module.report("newer-ir", message, call.argument_places()[-1].whole, last.name, help=advice)


def without_vector_atomics(module: Module) -> Module:
    """LLVM 24 has `atomicrmw` on vectors of integers (llvm-project 211497). Each becomes a call of a loop."""
    names = Names(module, "atomic")
    edits = []
    for _, access in module.instructions("atomicrmw"):
        type_ = access.type
        bits = type_.lanes * type_.integer_bits
        if bits < 8 or bits.bit_count() > 1 or "elementwise" in access.flags:
            continue
        is_reachable = access.pointer.type.space in _WRITABLE
        if bits > 128 or 8 * (access.align or bits) < bits or not is_reachable:  # `impossible` refuses it.
            continue
        name = names.new("@")
        head = f"define internal {type_} {name}({access.pointer.type} %a, {type_} %b) nounwind"
        edits.append(access.replaced(f"call {type_} {name}({', '.join(map(str, access.operands))})"))
        edits.append(module.appended(f"{head} {{\n{swap_loop(names, access, bits // 8)}\n}}"))
    return module.edited(edits)
