"""A kernel with local linkage fails an assertion, unless its address is taken.

There is no upstream report.
"""

from collections.abc import Iterator

from ...ir.header import reference_to
from ...regexes import regex
from .common import Repair, Subject, Workaround

_LOCAL = regex(r"define\s+(?:internal|private)\b")


def find(subject: Subject) -> Iterator[Repair]:
    kernels = [
        kernel for kernel in subject.symbols.kernels if _LOCAL.match(subject.source.masked, kernel.start)
    ]
    for kernel in kernels:
        yield Repair(
            kernel.name_span[0], [reference_to(subject.source, kernels)] if kernel is kernels[0] else []
        )


WORKAROUND = Workaround(find)
