"""Generic math that has no instruction becomes calls of libdevice."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..ir.calls import Call
from ..ir.source import Edit
from ..ir.syntax import NAME, fresh_prefix, plain_name, splat, vector
from ..regexes import regex
from ..tables.matches import Module

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic

# libdevice has each under the same name, with an `f` at the end for float.
_FUNCTIONS = "exp exp2 exp10 log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh pow powi ldexp"
_PAIRS = {"sincos": ("sin", "cos"), "sincospi": ("sinpi", "cospi")}
_APPROXIMATED = "sin", "cos", "tanh"
"""Below double, these have an instruction for a call that is marked `afn`."""
_COMPUTED_AS = {"half": "float", "bfloat": "float", "float": "float", "double": "double"}
_NAME = regex(rf"llvm\.({'|'.join([*_FUNCTIONS.split(), *_PAIRS])})\.(v\d+)?(b?f16|f32|f64)\b")
ADVICE = "pass --link libdevice"


def may_need_libdevice(name: str) -> bool:
    found = _NAME.match(name)
    if not found:
        return False
    function, lanes, element = found.groups()
    return (function != "exp2" or element == "f64") and (function != "ldexp" or bool(lanes))


def math_calls(module: Module) -> Iterator[Call]:
    for call in module.generic:
        if not may_need_libdevice(call.name) or not call.operands:
            continue
        function, element = call.name.split(".")[1], vector(call.operands[0].type)[1]
        flags = module.source.masked[call.keyword : call.callee].split()
        if function in _APPROXIMATED and element != "double" and {"afn", "fast"} & {*flags}:
            continue
        if element in _COMPUTED_AS and not (function == "powi" and call.operands[-1].integer is not None):
            yield call


def call_libdevice(module: Module) -> list[Edit]:
    """Each call goes to a function that is inlined once libdevice is linked."""
    source, edits = module.source, []
    wrappers: dict[str, str] = {}
    declarations: dict[str, str] = {}
    prefix = ""
    for call in math_calls(module):
        prefix = prefix or fresh_prefix(source.text, "isel")
        name = f"@{prefix}{call.name}"
        if name not in wrappers:
            wrappers[name] = _wrapper(name, call, declarations)
        edits.append((*call.name_span(source), name))
    if not edits:
        return []
    present = {plain_name(name) for name in re.findall(f"@{NAME}", source.masked)}
    missing = [text for name, text in declarations.items() if name not in present]
    return [*edits, (len(source.text), len(source.text), "\n".join([*wrappers.values(), *missing, ""]))]


def _wrapper(name: str, call: Call, declarations: dict[str, str]) -> str:
    function, types = call.name.split(".")[1], [operand.type for operand in call.operands]
    lines, result = list[str](), "poison"
    for part, callee in enumerate(_PAIRS.get(function, [function])):
        value = _lane_by_lane(callee, types, f"%{callee}", lines, declarations)
        if function in _PAIRS:
            lines.append(f"%both.{part} = insertvalue {call.returns} {result}, {types[0]} {value}, {part}")
            value = f"%both.{part}"
        result = value
    parameters = ", ".join(f"{type_} %{i}" for i, type_ in enumerate(types))
    body = "\n  ".join([*lines, f"ret {call.returns} {result}"])
    return f"define internal {call.returns} {name}({parameters}) alwaysinline {{\n  {body}\n}}"


def _lane_by_lane(
    function: str, types: list[str], stem: str, lines: list[str], declarations: dict[str, str]
) -> str:
    count, element = vector(types[0])
    wide = _COMPUTED_AS[element]
    callee = f"@__nv_{function}f" if wide == "float" else f"@__nv_{function}"

    def define(instruction: str) -> str:
        lines.append(f"{stem}.{len(lines)} = {instruction}")
        return f"{stem}.{len(lines) - 1}"

    def argument(index: int, lane: int) -> str:
        lanes, scalar = vector(types[index])
        value = define(f"extractelement {types[index]} %{index}, i32 {lane}") if lanes else f"%{index}"
        if scalar in (wide, "i32"):
            return f"{scalar} {value}"
        if scalar == element:
            return f"{wide} {define(f'fpext {scalar} {value} to {wide}')}"
        return f"i32 {define(f'sext {scalar} {value} to i32')}"

    result = splat(types[0], "poison")
    for lane in range(max(count, 1)):
        arguments = [argument(index, lane) for index in range(len(types))]
        declarations[callee] = f"declare {wide} {callee}({', '.join(text.split()[0] for text in arguments)})"
        value = define(f"call {wide} {callee}({', '.join(arguments)})")
        if wide != element:
            value = define(f"fptrunc {wide} {value} to {element}")
        result = (
            define(f"insertelement {types[0]} {result}, {element} {value}, i32 {lane}") if count else value
        )
    return result


def missing_math(module: Module) -> list[Diagnostic]:
    message = "{} has no instruction; its code is in libdevice"
    return [
        module.source.report(
            "needs-libdevice", message.format(call.name), call.name_span(module.source), help=[ADVICE]
        )
        for call in math_calls(module)
    ]


def undefined_calls(module: Module, names: set[str] | None = None) -> list[Diagnostic]:
    """The first use of each of libdevice's functions that the module does not define, or of some of them."""
    source = module.source
    found: dict[str, Diagnostic] = {}
    for use in re.finditer(r'@(?:__nv_[\w.$]+|"[^"]*")', source.masked) if source.may_have("__nv_") else ():
        name, function = plain_name(use[0]), module.symbols.function_at(use.start())
        if not name.startswith("@__nv_") or name in found or (names is not None and name[1:] not in names):
            continue
        is_defined = name in module.symbols.by_name or module.symbols.variable(name)
        if function and use.start() < function.body[1] and not is_defined:
            message = f"{name[1:]} is not defined; its code is in libdevice"
            found[name] = source.report("needs-libdevice", message, use.span(), help=[ADVICE])
    return list(found.values())
