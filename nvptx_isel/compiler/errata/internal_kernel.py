"""A kernel with local linkage fails an assertion, unless its address is taken.

There is no upstream report.
"""

from collections.abc import Iterator

from ..lower.machine import reference_to
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    kernels = [kernel for kernel in subject.module.kernels if kernel.is_local]
    for kernel in kernels:
        yield Repair(kernel.name_span, reference_to(subject.module, kernels) if kernel is kernels[0] else [])


WORKAROUND = Workaround(find, is_last=True)
