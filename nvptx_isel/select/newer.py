"""What LLVM 23 and 24 spell anew, as far as LLVM 22 cannot be told it."""

from collections.abc import Iterator

from ..analysis.calls import called_name
from ..diagnostics import Diagnostic, listed
from ..ir.instructions import Call
from ..ir.module import Module
from ..ir.parse.values import parse_type
from ..ir.values import integer
from ..tables.model import Model
from ..tables.rules import Respelling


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
