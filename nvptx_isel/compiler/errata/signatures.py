"""Pass results and arguments as other types, where LLVM passes theirs wrongly."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...ir.emitter import Emitter
from ...ir.entities import Function
from ...ir.instructions import Argument, Attribute, Call
from ...ir.source import Edit
from ...ir.types import FunctionType, Type
from ...ir.values import Value
from .subject import Repair, Subject

_OF_ONE_TYPE = "align dereferenceable dereferenceable_or_null noalias nonnull noundef range signext zeroext"
"""Attributes that a result of another type cannot have."""


class Passing(NamedTuple):
    result: Callable[[Type], Type]
    """The type that is returned in a type's place, which may be the same."""
    argument: Callable[[Type, bool], Type]
    """The same for an argument. It is told whether the call is direct."""
    convert: Callable[[Emitter, Emitter, Value, Type], Value]
    """Either way. The first emitter is for the function's entry."""


def repassed(subject: Subject, passing: Passing) -> Iterator[Repair]:
    module = subject.module
    for function in module.ordinary_functions:
        if passing.result(function.returns) != function.returns:
            yield Repair(function.name_span, list(_in_function(subject, passing, function)))
    for caller, call in module.ordinary_calls():
        entry, is_direct = subject.emitter(), isinstance(module.symbols.get(call.callee), Function)
        if edits := list(_at_call(subject, passing, call, is_direct, entry)):
            yield Repair(call.opcode_span, [caller.body.at_entry(*entry.lines), *edits])


def _without_attributes(words: Sequence[Attribute]) -> Iterator[Edit]:
    return (word.span.replaced("") for word in words if word.name in _OF_ONE_TYPE.split())


def _in_function(subject: Subject, passing: Passing, function: Function) -> Iterator[Edit]:
    returns = passing.result(function.returns)
    yield from _without_attributes(function.words)
    yield function.returns_span.replaced(returns)
    for argument, place in zip(function.arguments, function.argument_places(), strict=True):
        if "returned" in argument.attributes:
            yield place.whole.replaced(str(argument.value))
    for ret in function.body.having("ret"):
        entry, emit = subject.emitter(), subject.emitter()
        emit.do(f"ret {passing.convert(entry, emit, ret.operands[0], returns)}")
        yield function.body.at_entry(*entry.lines)
        yield emit.in_place_of(ret)


def _at_call(
    subject: Subject, passing: Passing, call: Call, is_direct: bool, entry: Emitter
) -> Iterator[Edit]:
    def passed(argument: Argument) -> Type:
        type_ = argument.value.type
        return type_ if argument.by_value else passing.argument(type_, is_direct)

    returns, types = passing.result(call.type), [passed(argument) for argument in call.arguments]
    if returns == call.type and types == [operand.type for operand in call.operands]:
        return
    emit = subject.emitter()
    for argument, place, type_ in zip(call.arguments, call.argument_places(), types, strict=True):
        if type_ != argument.value.type:
            yield place.whole.replaced(str(passing.convert(entry, emit, argument.value, type_)))
        elif returns != call.type and "returned" in argument.attributes:
            yield place.whole.replaced(str(argument.value))
    yield call.before(*emit.lines)
    if isinstance(call.function_type, FunctionType):
        fixed = sum(type_ != "..." for type_ in call.function_type.parameters)
        spelled = FunctionType(returns, [*types[:fixed], *call.function_type.parameters[fixed:]])
        yield call.type_span.replaced(spelled)
    else:
        yield call.type_span.replaced(returns)
    name = call.name if returns == call.type else subject.names.new()
    # This drops `musttail` too, which would want the caller's signature.
    yield call.opcode_span._replace(start=call.start).replaced(
        f"{name} = {call.opcode}" if name else call.opcode
    )
    if returns != call.type:
        yield from _without_attributes(call.words)
        emit = subject.emitter()
        result = passing.convert(entry, emit, Value(returns, "local", name), call.type)
        *first, last = emit.ending_in(result)
        yield call.after(*first, f"{call.name} = {last}")
