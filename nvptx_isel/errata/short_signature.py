"""A pointer of 32 bits is declared with 64 as a function's result, and in the prototype of an indirect call.

ptxas then refuses the call. The pointer is passed as an `i32` instead.
"""

from collections.abc import Iterator, Sequence

from ..ir.entities import Function
from ..ir.instructions import Attribute, Call
from ..ir.source import Edit, Span
from ..ir.types import I32, FunctionType, PointerType, Type
from .subject import Repair, Subject, Workaround

_OF_POINTERS = "align", "dereferenceable", "dereferenceable_or_null", "noalias", "nonnull"
"""Attributes that a result of another type cannot have."""


def find(subject: Subject) -> Iterator[Repair]:
    module = subject.module
    for function in [*module.functions, *module.declarations]:
        if _is_short(subject, function.returns) and not function.name.startswith("@llvm."):
            yield Repair(function.name_span, list(_in_function(subject, function)))
    for name, callers in module.callers.items():
        if not isinstance(name, str) or name.startswith("@llvm."):
            continue
        callee = module.symbols.get(name)
        if isinstance(callee, Function) and not _is_short(subject, callee.returns):
            continue
        for call in (call for caller in callers for call in caller.body.calls_of(name)):
            if edits := list(_at_call(subject, call, is_direct=isinstance(callee, Function))):
                yield Repair(call.opcode_span, edits)


def _is_short(subject: Subject, type_: Type) -> bool:
    return isinstance(type_, PointerType) and subject.layout.bits(type_) == 32


def _without_pointer_attributes(words: Sequence[Attribute]) -> Iterator[Edit]:
    return (word.span.replaced("") for word in words if word.name in _OF_POINTERS)


def _in_function(subject: Subject, function: Function) -> Iterator[Edit]:
    yield from _without_pointer_attributes(function.words)
    yield function.returns_span.replaced(I32)
    for argument, place in zip(function.arguments, function.argument_places(), strict=True):
        if "returned" in argument.attributes:
            yield place.whole.replaced(str(argument.value))
    for ret in function.body.having("ret"):
        emit = subject.emitter()
        emit.do(f"ret {emit.cast('ptrtoint', ret.operands[0], I32)}")
        yield emit.in_place_of(ret)


def _at_call(subject: Subject, call: Call, is_direct: bool) -> Iterator[Edit]:
    emit, has_short_result, types = subject.emitter(), _is_short(subject, call.type), []
    for argument, place in zip(call.arguments, call.argument_places(), strict=True):
        value = argument.value
        if _is_short(subject, value.type) and not is_direct and not argument.by_value:
            value = emit.cast("ptrtoint", value, I32)
        if value.type != argument.value.type or (has_short_result and "returned" in argument.attributes):
            yield place.whole.replaced(str(value))
        types.append(value.type)
    if not has_short_result and not emit.lines:
        return
    yield call.before(*emit.lines)
    returns: Type = I32 if has_short_result else call.type
    if isinstance(call.function_type, FunctionType):
        fixed = [type_ for type_ in call.function_type.parameters if type_ != "..."]
        returns = FunctionType(returns, [*types[: len(fixed)], *call.function_type.parameters[len(fixed) :]])
    yield call.type_span.replaced(returns)
    name = subject.names.new() if has_short_result else call.name
    # This drops `musttail` too, which would want the caller's signature.
    yield Span(call.source, call.start, call.at).replaced(f"{name} = " if name else "")
    if has_short_result:
        yield from _without_pointer_attributes(call.words)
        yield call.after(f"{call.name} = inttoptr i32 {name} to {call.type}")


WORKAROUND = Workaround(find)
