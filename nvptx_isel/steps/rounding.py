"""`llvm.fptrunc.round`, which LLVM 24 selects and LLVM 22 does not."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..ir.asm import constraint
from ..ir.calls import Call
from ..ir.instructions import instruction_at
from ..ir.source import Edit
from ..ir.syntax import fresh_prefix, splat, unmask, vector
from ..ptx.tokens import Statement
from ..tables.matches import Module
from .respell import respell_constant

FPTRUNC_ROUND = "llvm.fptrunc.round."
_MODES = {"tonearest": "rn", "towardzero": "rz", "downward": "rm", "upward": "rp"}
_TYPES = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}


class Rounding(NamedTuple):
    call: Call
    statement: Statement


def roundings(module: Module) -> Iterator[Rounding]:
    """The calls that PTX has an instruction for."""
    for call in module.generic:
        if not call.name.startswith(FPTRUNC_ROUND) or len(call.operands) != 2:
            continue
        mode = re.fullmatch(r'!"round\.(\w+)"', unmask(call.operands[1].value))
        to, from_ = (_TYPES.get(vector(type_)[1]) for type_ in (call.returns, call.operands[0].type))
        if mode and mode[1] in _MODES and to and from_:
            yield Rounding(
                call, Statement(f"cvt.{_MODES[mode[1]]}.{to}.{from_}", " \t$0, $1", "", False, 0, 0)
            )


def lower_roundings(module: Module, mark: str) -> Iterator[Edit]:
    prefix = ""
    for call, statement in roundings(module):
        prefix = prefix or fresh_prefix(module.source.text, "round")
        given = call.operands[0]
        value = respell_constant(given.type, unmask(given.value)) if given.kind == "@" else given.value
        (count, to), from_ = vector(call.returns), vector(given.type)[1]
        letters = f"={constraint(to, False)},{constraint(from_, False)}"
        convert = f'call {to} asm "{mark}{statement.opcode}{statement.operands};{mark}", "{letters}"'
        lines, result = [], splat(call.returns, "poison")
        for lane in range(count):
            stem = f"%{prefix}{call.callee}.{lane}"
            lines += [
                f"{stem}.a = extractelement {given.type} {value}, i32 {lane}",
                f"{stem}.b = {convert}({from_} {stem}.a) nounwind willreturn memory(none)",
                f"{stem}.c = insertelement {call.returns} {result}, {to} {stem}.b, i32 {lane}",
            ]
            result = f"{stem}.c"
        if count:
            lines.append(f"bitcast {call.returns} {result} to {call.returns}")
        else:
            lines.append(f"{convert}({from_} {value}) nounwind willreturn memory(none)")
        if instruction := instruction_at(module.symbols, call.keyword):
            yield instruction.replaced(*lines)
