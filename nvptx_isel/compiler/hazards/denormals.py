"""Warn of atomic sums that flush denormals."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..analysis.module import Analysis
from ..lower.floats import flushing_sums
from ..options import Options

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

_ADVICE = "-nvptx-allow-ftz-atomics=false keeps them; !atomic.ignore.denormal.mode says they do not matter"


def denormal_warnings(analysis: Analysis, options: Options) -> Iterator[Diagnostic]:
    module = analysis.module
    for access in flushing_sums(module, options) if options.allow_ftz_atomics else ():
        message = "this atomic sum flushes denormals to zero in global memory, and its function keeps them"
        yield module.report("atomic-denormals", message, access.opcode_span, help=[_ADVICE])
