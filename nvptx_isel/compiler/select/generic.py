"""LLVM's own intrinsics that LLVM 22 has no instruction for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...ir.entities import Function
from ...ir.instructions import Call
from ...ir.module import Module
from ...ptx.body import Statement

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

LINK_ADVICE = "pass --link libdevice"
PAIRS = {"sincos": ("sin", "cos"), "sincospi": ("sinpi", "cospi")}

# libdevice has each under the same name, with an `f` at the end for float.
_FUNCTIONS = "exp exp2 exp10 log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh pow powi"
_MATH = tuple(f"@llvm.{name}." for name in [*_FUNCTIONS.split(), *PAIRS])
_APPROXIMATED = "sin", "cos", "tanh"
"""Below double, these have an instruction for a call that is marked `afn`."""
_MODES = {"round.tonearest": "rn", "round.towardzero": "rz", "round.downward": "rm", "round.upward": "rp"}
_TYPES = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}


def roundings(module: Module) -> Iterator[tuple[Function, Call, Statement]]:
    """The calls of `llvm.fptrunc.round` that PTX has an instruction for. LLVM 24 selects those."""
    for function, call in module.calls("@llvm.fptrunc.round."):
        if len(call.operands) == 2:
            value, mode = call.operands[0], _MODES.get(call.operands[1].string or "")
            to, from_ = _TYPES.get(call.type.scalar), _TYPES.get(value.type.scalar)
            if mode and to and from_:
                yield function, call, Statement(f"cvt.{mode}.{to}.{from_}", " \t$0, $1")


def math_calls(module: Module) -> Iterator[Call]:
    """Those whose code is in libdevice."""
    for _, call in module.calls(*_MATH):
        if call.operands and call.operands[0].type.scalar in _TYPES and not _has_instruction(call):
            yield call


def _has_instruction(call: Call) -> bool:
    name, type_ = call.callee.split(".")[1], call.operands[0].type
    if name in _APPROXIMATED:
        return type_.scalar != "double" and ("afn" in call.flags or "fast" in call.flags)
    if name == "powi":
        return call.operands[-1].integer is not None or call.operands[-1].type.bits > 32
    return name == "exp2" and type_.scalar != "double"


def missing_math(module: Module) -> list[Diagnostic]:
    message = "{} has no instruction; its code is in libdevice"
    return [
        module.report(
            "needs-libdevice", message.format(call.callee[1:]), call.callee_span, help=[LINK_ADVICE]
        )
        for call in math_calls(module)
    ]


def undefined_calls(module: Module, names: set[str] | None = None) -> list[Diagnostic]:
    """The first use of each of libdevice's functions that the module does not define, or of some of them."""
    declared = {function.name for function in module.declarations if function.name.startswith("@__nv_")}
    missing = {name for name in declared if names is None or name[1:] in names}
    found = []
    for function in module.functions:
        for name in sorted(missing.intersection(function.references)):
            missing.remove(name)
            calls = function.body.calls_of(name)
            span = calls[0].callee_span if calls else module.uses([name], function)[0][1]
            message = f"{name[1:]} is not defined; its code is in libdevice"
            found.append(module.report("needs-libdevice", message, span, help=[LINK_ADVICE]))
    return found
