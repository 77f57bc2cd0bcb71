"""An initialiser lacks the padding after `<3 x float>`, so what follows moves (llvm-project 201246)."""

from collections.abc import Iterator

from ...ir.entities import Variable
from ...ir.types import Type
from .initialisers import has_contents, rewrite_globals
from .subject import Repair, Subject, Workaround


def _is_at_fault(type_: Type, variable: Variable) -> bool:
    return type_.lanes.bit_count() > 1 and type_ != variable.type and has_contents(variable)


def find(subject: Subject) -> Iterator[Repair]:
    return rewrite_globals(subject, _is_at_fault)


WORKAROUND = Workaround(find)
