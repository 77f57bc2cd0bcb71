"""`lround`, `lrint` and `modf` want a library that a GPU does not have (llvm-project 183901, 179434)."""

from collections.abc import Iterator

from ...ir.syntax import read_type, skip_attributes, type_suffix, with_element
from .common import Repair, Subject, Workaround

_TO_INTEGER = {"lround": "round", "llround": "round", "lrint": "rint", "llrint": "rint"}


def find(subject: Subject) -> Iterator[Repair]:
    for name, rounder in _TO_INTEGER.items():
        for call in subject.calls(f"llvm.{name}."):
            (type_, value), whole, head = call.expression.operands[0], subject.name(), call.expression.flags
            result = read_type(head, skip_attributes(head, 0, before_type=True))[0]
            rounded = f"{whole} = call {type_} @llvm.{rounder}{type_suffix(type_)}({type_} {value})"
            yield Repair(call.at, [call.replaced(rounded, f"fptosi {type_} {whole} to {result}")])
    for call in subject.calls("llvm.modf."):
        type_, value = call.expression.operands[0]
        whole, is_whole, rest, part, fraction, first = (subject.name() for _ in range(6))
        suffix, pair, flags = type_suffix(type_), f"{{ {type_}, {type_} }}", with_element(type_, "i1")
        steps = (
            f"{whole} = call {type_} @llvm.trunc{suffix}({type_} {value})",
            f"{is_whole} = fcmp oeq {type_} {value}, {whole}",  # So that infinity has no fraction.
            f"{rest} = fsub {type_} {value}, {whole}",
            f"{part} = select {flags} {is_whole}, {type_} zeroinitializer, {type_} {rest}",
            f"{fraction} = call {type_} @llvm.copysign{suffix}({type_} {part}, {type_} {value})",
            f"{first} = insertvalue {pair} poison, {type_} {fraction}, 0",
            f"insertvalue {pair} {first}, {type_} {whole}, 1",
        )
        yield Repair(call.at, [call.replaced(*steps)])


WORKAROUND = Workaround(find)
