"""An initialised vector whose lanes are not whole bytes fails an assertion (llvm-project 183628)."""

from collections.abc import Iterator

from ...ir.entities import Variable
from ...ir.types import Type
from .initialisers import has_contents, rewrite_globals
from .subject import Repair, Subject, Workaround


def _is_at_fault(type_: Type, variable: Variable) -> bool:
    bits = type_.integer_bits if type_.lanes else 8
    return (0 < bits < 8 or bits.bit_count() > 1) and has_contents(variable)


def find(subject: Subject) -> Iterator[Repair]:
    return rewrite_globals(subject, _is_at_fault)


WORKAROUND = Workaround(find)
