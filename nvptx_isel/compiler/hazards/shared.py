"""Whether each kernel's static shared memory fits the target."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...tables.rules import Target
from ..analysis.module import Analysis

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

_STATIC_KIB = 48
_STATIC_KIB_ON_A = {12: 99}
"""By the generation of an `a` target. The others take 227 KiB."""


def shared_size(analysis: Analysis, target: Target) -> Iterator[Diagnostic]:
    module, shared = analysis.module, analysis.shared
    limit = _STATIC_KIB_ON_A.get(target.sm // 10, 227) if target.suffix == "a" else _STATIC_KIB
    if sum(shared.sizes.values()) <= limit << 10:
        return
    for kernel in module.kernels:
        sizes = shared.used_by(kernel)
        if (total := sum(sizes.values())) > limit << 10:
            largest = max(sizes, key=sizes.__getitem__)
            message = (
                f"{kernel.name} has {total} bytes of static shared memory, "
                f"and {target.name} allows {limit} KiB ({limit << 10} bytes)"
            )
            advice = f"move {largest} ({sizes[largest]} bytes) into dynamic shared memory, an external array"
            yield module.report("shared-size", message, kernel.name_span, help=[advice])
