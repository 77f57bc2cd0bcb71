"""What ordinary IR needs of the target, for the PTX that LLVM will print for it."""

from collections.abc import Iterator
from typing import NamedTuple

from ...ir.body import Body
from ...ir.entities import Function
from ...ir.instructions import Instruction
from ...ir.layout import Layout
from ...ir.module import Module
from ...ir.source import Span
from ...ir.types import CLUSTER, Type
from ...tables.rules import Target
from ..analysis.module import Analysis
from .matches import Matched

_MOST_PARAMETER_BYTES = 4352
_STRICT_ARITHMETIC = [f"@llvm.experimental.constrained.{name}." for name in ("fadd", "fsub", "fmul")]


class Demand(NamedTuple):
    what: str
    sm: int
    version: int
    span: Span

    def lowest_ptx(self, target: Target) -> int | None:
        return max(self.version, target.ptx) if target.sm >= self.sm else None


def full_debug_span(module: Module) -> Span | None:
    for unit in module.nodes_of_kind("DICompileUnit"):
        if "emissionKind" in unit.fields and unit.fields["emissionKind"].text in ("FullDebug", "1"):
            return unit.spans["emissionKind"]
    return None


def demands(matched: Matched, analysis: Analysis) -> Iterator[Demand]:
    module, layout = matched.module, analysis.layout
    if span := full_debug_span(module):
        yield Demand("full debug information", 0, 75, span)
    for kernel in module.kernels:
        if (size := _parameter_bytes(layout, kernel)) > _MOST_PARAMETER_BYTES:
            yield Demand(f"a kernel with {size} bytes of parameters", 70, 81, kernel.name_span)
    for _, access in module.atomic_accesses():
        if layout.bits(access.accessed) == 128:
            yield Demand("a 128-bit atomic", 90, 83 if access.scope else 84, access.opcode_span)
    for _, call in module.calls(*_STRICT_ARITHMETIC):
        if call.type.scalar == "bfloat":
            yield Demand("constrained arithmetic on bfloat", 90, 78, call.callee_span)
    for function in matched.functions if module.may_have_rare_spaces else ():
        for one, pointer, _ in pointer_uses(function.body):
            if pointer.scalar.space == CLUSTER:
                yield Demand("the shared memory of a cluster, address space 7,", 90, 78, one.opcode_span)


def pointer_uses(body: Body) -> Iterator[tuple[Instruction, Type, bool]]:
    """Each instruction that must name the space of a pointer, with its type and whether it writes there."""
    for access in body.having("load", "store", "atomicrmw", "cmpxchg"):
        yield access, access.pointer.type, access.opcode != "load"
    for cast in body.having("addrspacecast"):
        yield from ((cast, type_, False) for type_ in (cast.operands[0].type, cast.type))
    for call in body.calls_of(
        *(name for name in body.callees if isinstance(name, str) and name.startswith("@llvm.mem"))
    ):
        pointers = [operand.type for operand in call.operands if operand.type.space is not None]
        yield from ((call, type_, position == 0) for position, type_ in enumerate(pointers))


def _parameter_bytes(layout: Layout, kernel: Function) -> int:
    total = 0
    for argument in kernel.arguments:
        if shape := layout.shape(argument.by_value or argument.value.type):
            declared = argument.align if argument.by_value else None
            total += -total % max(shape.align, declared or 1) + shape.size
    return total
