"""LLVM compiles with the target's data layout. Where the module's own would place something else, refuse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ...ir.instructions import Instruction
from ...ir.layout import Layout, Rules, read_rules, target_layout
from ...ir.module import Module
from ...ir.source import Span
from ...ir.types import PARAMETER, ArrayType, Type
from ...ir.values import Operation, Value

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

_ACCESSES = "load", "store", "atomicrmw", "cmpxchg"


def layout_mistakes(module: Module, short_ptr: bool) -> Iterator[Diagnostic]:
    stated = [setting for setting in module.settings if setting.key == "datalayout"][-1:]
    for _, text, span in stated:
        rules, target = read_rules(text), target_layout(short_ptr)
        if not text or _agree(module, rules, read_rules(target)):
            continue
        is_other_width = rules.has_short_pointers != short_ptr
        flag = f"{'drop' if short_ptr else 'pass'} --nvptx-short-ptr, so that sizes and offsets agree"
        moved = next(_Comparison(module, Layout(module, text), Layout(module, target)).moved(), None)
        if rules.is_big_endian:
            yield module.report("unsupported", "the data layout is big-endian, and the GPU is not", span)
        elif moved:
            message = f"the data layout has another size or offset than the target's for {moved[0][:200]}"
            notes = [f"line {moved[1].line} uses that type"] if moved[1].line else []
            advice = flag if is_other_width else f'generate the module with the layout "{target}"'
            yield module.report("unsupported", message, span, notes=notes, help=[advice])
        elif is_other_width:
            given, used = (64, 32) if short_ptr else (32, 64)
            message = f"the data layout has {given}-bit shared pointers, but they are compiled as {used}-bit"
            yield module.report("data-layout", message, span, help=[flag])


def _agree(module: Module, own: Rules, target: Rules) -> bool:
    """Later LLVMs give pointers to parameters 32 bits, and few modules have any."""
    if not module.may_name_parameter_space:
        own = own.without_space(PARAMETER)
    return own == target


class _Comparison:
    def __init__(self, module: Module, own: Layout, target: Layout) -> None:
        self._module = module
        self._own = own
        self._target = target
        self._alike: set[Type] = set()

    def moved(self) -> Iterator[tuple[Type, Span]]:
        """Each use of a type in memory that the two layouts disagree on."""
        module = self._module
        for variable in module.variables.values():
            if not variable.name.startswith("@llvm.") and not self._holds(variable.type):
                yield variable.type, variable.name_span
            yield from ((type_, variable.name_span) for type_ in self._in_constants(variable.constants))
        for function in module.functions:
            for argument in function.arguments:
                passed = argument.by_value or argument.value.type
                if (argument.by_value or not self._own.bits(passed)) and not self._holds(passed):
                    yield passed, function.name_span
            for one in function.body.with_expressions("getelementptr", "alloca", *_ACCESSES):
                if one.opcode == "getelementptr" and not self._steps_alike(one.element, one.operands):
                    yield one.element, one.span
                if one.opcode == "alloca" and not self._holds(one.element):
                    yield one.element, one.span
                if one.opcode in _ACCESSES and not self._accesses_alike(one):
                    yield one.accessed, one.span
                yield from ((type_, one.span) for type_ in self._in_constants(one.operands))

    def _in_constants(self, values: Sequence[Value]) -> Iterator[Type]:
        waiting = list(values)
        while waiting:
            value = waiting.pop()
            waiting += value.parts
            made = value.made
            if (
                isinstance(made, Operation)
                and made.element
                and not self._steps_alike(made.element, value.parts)
            ):
                yield made.element

    def _steps_alike(self, element: Type, operands: Sequence[Value]) -> bool:
        indices = [operand.integer for operand in operands[1:]]
        own, target = self._own.steps(element, indices), self._target.steps(element, indices)
        if not own or not target:
            return True
        return own[0] == target[0] and all(
            a == b or i == 0 for a, b, i in zip(own[1], target[1], indices, strict=True)
        )

    def _accesses_alike(self, access: Instruction) -> bool:
        """One without an `align` takes its type's."""
        own, target = self._own.shape(access.accessed), self._target.shape(access.accessed)
        is_aligned = access.align or not own or not target or target.align <= own.align
        return bool(is_aligned) and self._is_alike(access.accessed)

    def _holds(self, type_: Type) -> bool:
        """Whether an object of the type has its parts in their places, and no less room."""
        return self._is_alike(type_) and self._target.size(type_) >= self._own.size(type_)

    def _is_alike(self, whole: Type) -> bool:
        """Whether each part has the same place and width. Padding at the end may differ."""
        waiting, seen = [whole], {whole}
        while waiting:
            type_ = waiting.pop()
            own, target = self._own.shape(type_), self._target.shape(type_)
            if type_ in self._alike or not own or not target:
                continue
            if own.offsets != target.offsets or self._own.bits(type_) != self._target.bits(type_):
                return False
            if isinstance(type_, ArrayType) and type_.length > 1 and own.size != target.size:
                return False
            waiting += set(self._own.parts(type_)) - seen
            seen.update(self._own.parts(type_))
        self._alike |= seen
        return True
