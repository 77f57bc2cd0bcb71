"""Calls whose result is an address that they were given, in another space or in another CTA."""

from typing import NamedTuple

from ..ir.expressions import Expression
from ..ptx.registers import origin
from ..ptx.tokens import statements

_CONVERSIONS = "@llvm.nvvm.ptr.", "@__nv_cvta_", "@llvm.nvvm.internal.addrspace.wrap"
_MAPPINGS = "@llvm.nvvm.mapa", "@__nv_cluster_map_shared_rank"


class Converted(NamedTuple):
    type: str
    value: str
    is_mapped: bool


def converted(call: Expression) -> Converted | None:
    if call.opcode == "call" and call.operands and call.tail.startswith((*_CONVERSIONS, *_MAPPINGS)):
        return Converted(*call.operands[0], call.tail.startswith(_MAPPINGS))
    if call.opcode != "asm" or call.flags.count("=") != 1 or not ("cvta" in call.tail or "mapa" in call.tail):
        return None
    found = origin("$0", list(statements(call.tail)))
    if not found or not found.operand or found.operand > len(call.operands):
        return None
    return Converted(*call.operands[found.operand - 1], found.is_mapped)
