"""The handle of a surface or a texture aborts LLVM unless it was loaded. There is no upstream report."""

from collections.abc import Iterator

from ...ir.instructions import Call
from ...ir.types import I64
from .subject import Repair, Subject, Workaround

_USERS = [f"@llvm.nvvm.{name}." for name in ("suld", "sust", "suq", "tex", "tld4", "txq")]


def find(subject: Subject) -> Iterator[Repair]:
    for function, call in subject.module.calls(*_USERS):
        has_a_sampler = ".tex." in call.callee or ".tld4." in call.callee
        for position, handle in enumerate(call.operands[: 2 if has_a_sampler else 1]):
            made = function.body.definition(handle)
            is_named = isinstance(made, Call) and made.callee.startswith("@llvm.nvvm.texsurf.")
            if (
                handle.type != I64
                or function.argument(handle)
                or is_named
                or (made and made.opcode == "load")
            ):
                continue
            emit, slot = subject.emitter(), subject.names.new()
            emit.do(f"store volatile {handle}, ptr {slot}")
            loaded = emit.define(I64, f"load volatile i64, ptr {slot}")
            edits = [function.body.at_entry(f"{slot} = alloca i64"), call.before(*emit.lines)]
            yield Repair(call.opcode_span, [*edits, call.with_operand(position, loaded)])


WORKAROUND = Workaround(find)
