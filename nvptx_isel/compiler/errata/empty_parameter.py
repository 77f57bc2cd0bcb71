"""A parameter of no size aborts LLVM (llvm-project 207057). It is removed from definitions and calls."""

from collections.abc import Iterator

from ...ir.entities import Function
from ...ir.instructions import Argument, Call, Place
from ...ir.source import Edit
from ...ir.types import FunctionType
from ...ir.values import zero
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    module, unchanged = subject.module, set()
    for function in module.ordinary_functions:
        if empty := _empty(subject, function.arguments):
            edits = [*_removals(function.argument_places(), empty), *_inside(subject, function, empty)]
            yield Repair(function.argument_places()[empty[0]].whole, edits)
        if not empty and not function.is_variadic:
            unchanged.add(function.name)
    for _, call in module.ordinary_calls():
        if call.callee not in unchanged and (empty := _empty(subject, call.arguments)):
            yield Repair(call.argument_places()[empty[0]].whole, list(_at_call(call, empty)))


def _empty(subject: Subject, arguments: tuple[Argument, ...]) -> list[int]:
    shapes = (subject.layout.shape(argument.by_value or argument.value.type) for argument in arguments)
    return [position for position, shape in enumerate(shapes) if shape and not shape.size]


def _removals(places: list[Place], empty: list[int]) -> Iterator[Edit]:
    """Each goes with the comma before it, or else with the one after."""
    spans = [place.whole for place in places]
    first_kept = next((i for i in range(len(spans)) if i not in empty), None)
    if first_kept is None:
        yield spans[0].through(spans[-1]).replaced("")
        return
    yield spans[0]._replace(end=spans[first_kept].start).replaced("")
    yield from (spans[i]._replace(start=spans[i - 1].end).replaced("") for i in empty if i > first_kept)


def _at_call(call: Call, empty: list[int]) -> Iterator[Edit]:
    yield from _removals(call.argument_places(), empty)
    if isinstance(call.function_type, FunctionType):
        kept = [
            type_ for i, type_ in enumerate(call.function_type.parameters) if i not in empty or type_ == "..."
        ]
        yield call.type_span.replaced(FunctionType(call.type, kept))


def _inside(subject: Subject, function: Function, empty: list[int]) -> Iterator[Edit]:
    if not function.body:
        return
    module, gone = subject.module, {function.parameters[i].text: function.parameters[i] for i in empty}
    yield from function.numbers_written_out(skipping=empty)
    yield from (span.replaced(zero(gone[name].type).text) for name, span in module.uses(gone, function))
    for entry in map(module.node, module.node("!nvvm.annotations").items):
        keys = [item.string for item in entry.items]
        if "grid_constant" in keys[:-1] and function.name in entry.items[0].globals():
            old = module.annotation(function, "grid_constant")
            new = [f"i32 {one - sum(i < one for i in empty)}" for one in old if one - 1 not in empty]
            texts = [item.text for item in entry.items]
            texts[keys.index("grid_constant") + 1] = f"!{{{', '.join(new)}}}"
            yield entry.span.replaced(f"!{{{', '.join(texts)}}}")


WORKAROUND = Workaround(find)
