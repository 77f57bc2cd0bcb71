"""All the tcgen05 instructions of a kernel, and of what it calls, must name one `cta_group`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...ir.entities import Function
from ...ir.instructions import Call
from .asm import statements
from .matches import Matched
from .refusals import chosen_by_reflection

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic


def mixed_groups(matched: Matched) -> Iterator[Diagnostic]:
    module, groups = matched.module, list[tuple[Function, str, Call]]()
    for match in matched.matches:
        if group := _group(match.form.opcode):
            groups.append((match.function, group, match.call))
    for function, call, _, statement in statements(matched.functions, lambda one: _group(one.opcode)):
        groups.append((function, _group(statement.opcode), call))
    for kernel in module.kernels if len({group for _, group, _ in groups}) > 1 else ():
        used = module.reachable([kernel.name]) - chosen_by_reflection(module)
        first = {group: call for function, group, call in reversed(groups) if function.name in used}
        if len(first) > 1:
            (group, call), (other, later) = sorted(first.items(), key=lambda item: item[1].start)[:2]
            message = f"{kernel.name[:200]} has {other} here, and {group} on line {call.span.line}"
            advice = "give all its tcgen05 instructions the same cta_group"
            yield module.report("no-such-form", message, later.callee_span, help=[advice])


def _group(opcode: str) -> str:
    if not opcode.startswith("tcgen05."):
        return ""
    return next((word for word in opcode.split(".") if word.startswith("cta_group::")), "")
