"""Python's operators on native values."""

import ast
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from .builder import Builder, Constant, Operand, Unsupported, Value
from .types import BOOL, FLOAT, FLOAT32, INT, Type


class _Operator(NamedTuple):
    on_constants: Callable[[Any, Any], Any]
    on_integers: str = ""
    on_floats: str = ""


_OPERATORS: dict[type, _Operator] = {
    ast.Add: _Operator(operator.add, "add", "fadd"),
    ast.Sub: _Operator(operator.sub, "sub", "fsub"),
    ast.Mult: _Operator(operator.mul, "mul", "fmul"),
    ast.Div: _Operator(operator.truediv, on_floats="fdiv"),
    ast.Pow: _Operator(operator.pow),
    ast.FloorDiv: _Operator(operator.floordiv),
    ast.Mod: _Operator(operator.mod),
    ast.BitAnd: _Operator(operator.and_, "and"),
    ast.BitOr: _Operator(operator.or_, "or"),
    ast.BitXor: _Operator(operator.xor, "xor"),
    ast.LShift: _Operator(operator.lshift, "shl"),
    ast.RShift: _Operator(operator.rshift, "ashr"),
    ast.Eq: _Operator(operator.eq, "icmp eq", "fcmp oeq"),
    ast.NotEq: _Operator(operator.ne, "icmp ne", "fcmp une"),
    ast.Is: _Operator(operator.is_, "icmp eq"),
    ast.IsNot: _Operator(operator.is_not, "icmp ne"),
    ast.Lt: _Operator(operator.lt, "icmp slt", "fcmp olt"),
    ast.LtE: _Operator(operator.le, "icmp sle", "fcmp ole"),
    ast.Gt: _Operator(operator.gt, "icmp sgt", "fcmp ogt"),
    ast.GtE: _Operator(operator.ge, "icmp sge", "fcmp oge"),
}
_UNARY: dict[type, Callable[[Any], Any]] = {
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
}


def common_type(builder: Builder, first: Operand, second: Operand) -> Type:
    """A constant takes the type of the other operand where it can."""
    types = [one.type for one in (first, second) if isinstance(one, Value)]
    constants = [one for one in (first, second) if isinstance(one, Constant) and one.value is not None]
    if types != [FLOAT32]:
        types += [builder.natural(one).type for one in constants]
    for wide in FLOAT, FLOAT32, INT:
        if wide in types:
            return FLOAT if wide == FLOAT32 and INT in types else wide
    return types[0]


def binary(builder: Builder, kind: type, first: Operand, second: Operand) -> Operand:
    found = _OPERATORS[kind]
    if isinstance(first, Constant) and isinstance(second, Constant):
        return Constant(found.on_constants(first.value, second.value))
    type_ = common_type(builder, first, second)
    if type_ == BOOL and kind not in (ast.BitAnd, ast.BitOr, ast.BitXor, ast.Eq, ast.NotEq):
        type_ = INT
    if type_.llvm == "ptr" and isinstance(first, Value) and isinstance(second, Value):
        second = Value(type_, second.text)
    a = builder.convert(first, type_)
    b = builder.convert(second, type_)
    if kind in (ast.FloorDiv, ast.Mod) and type_ == INT:
        quotient = _floored_quotient(builder, a, b, second)
        if kind is ast.FloorDiv:
            return quotient
        return binary(builder, ast.Sub, a, binary(builder, ast.Mult, quotient, b))
    instruction = found.on_floats if type_.kind == "float" else found.on_integers
    if not instruction:
        raise Unsupported(f"{kind.__name__} on {type_.kind}")
    if kind in (ast.LShift, ast.RShift):
        b = builder.compute(INT, f"and {b.typed}, 63")
    return builder.compute(BOOL if "cmp" in instruction else type_, f"{instruction} {a.typed}, {b.text}")


def _floored_quotient(builder: Builder, a: Value, b: Value, divisor: Operand) -> Value:
    """A divisor that is not positive counts as 1, since a division must never stop the process."""
    if isinstance(divisor, Constant) and divisor.value.bit_count() == 1:
        return builder.compute(INT, f"ashr {a.typed}, {divisor.value.bit_length() - 1}")
    safe = builder.compute(INT, f"call i64 @llvm.smax.i64({b.typed}, i64 1)")
    sign = builder.compute(INT, f"ashr {a.typed}, 63")
    size = builder.compute(INT, f"xor {a.typed}, {sign.text}")
    quotient = builder.compute(INT, f"udiv {size.typed}, {safe.text}")
    return builder.compute(INT, f"xor {quotient.typed}, {sign.text}")


def unary(builder: Builder, kind: type, operand: Operand) -> Operand:
    if isinstance(operand, Constant):
        return Constant(_UNARY[kind](operand.value))
    if kind is ast.Not:
        return builder.compute(BOOL, f"xor {builder.truth(operand).typed}, true")
    if kind is ast.Invert:
        return binary(builder, ast.BitXor, operand, Constant(-1))
    if operand.type.kind == "float":
        return builder.compute(operand.type, f"fneg {operand.typed}")
    return binary(builder, ast.Sub, Constant(0), operand)


def selected(builder: Builder, test: Operand, first: Operand, second: Operand) -> Value:
    type_ = common_type(builder, first, second)
    choices = f"{builder.convert(first, type_).typed}, {builder.convert(second, type_).typed}"
    return builder.compute(type_, f"select {builder.truth(test).typed}, {choices}")


def smaller(builder: Builder, first: Operand, second: Operand) -> Value:
    return selected(builder, binary(builder, ast.Lt, second, first), second, first)


def larger(builder: Builder, first: Operand, second: Operand) -> Value:
    return selected(builder, binary(builder, ast.Gt, second, first), second, first)


def absolute(builder: Builder, operand: Operand) -> Value:
    value = builder.natural(operand)
    if value.type.kind == "float":
        suffix = "f64" if value.type == FLOAT else "f32"
        return builder.compute(value.type, f"call {value.type.llvm} @llvm.fabs.{suffix}({value.typed})")
    return larger(builder, value, unary(builder, ast.USub, value))


def to_int(builder: Builder, operand: Operand) -> Value:
    """A float is cut toward zero, and saturates."""
    value = builder.natural(operand)
    if value.type.kind != "float":
        return builder.convert(value, INT)
    return builder.compute(INT, f"call i64 @llvm.fptosi.sat.i64.f64({builder.convert(value, FLOAT).typed})")


def to_float(builder: Builder, operand: Operand) -> Value:
    return builder.convert(operand, FLOAT)
