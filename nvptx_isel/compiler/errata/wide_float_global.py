"""In an aggregate's initialiser, a float wider than 64 bits aborts LLVM."""

from collections.abc import Iterator

from ...ir.entities import Variable
from ...ir.types import Type
from .initialisers import has_contents, rewrite_globals
from .subject import Repair, Subject, Workaround


def _is_at_fault(type_: Type, variable: Variable) -> bool:
    return type_.float_bits > 64 and (has_contents(variable) or type_.float_bits == 80)


def find(subject: Subject) -> Iterator[Repair]:
    return rewrite_globals(subject, _is_at_fault)


WORKAROUND = Workaround(find)
