"""The shape of a launch, checked as a GPU's driver would."""

from collections.abc import Sequence
from math import prod
from typing import SupportsIndex

from ...diagnostics import usage_error
from ..base.threads import Shape, Triple
from ..machine.chips import MOST_CTA_THREADS, chip_of
from ..program.kernel import Kernel
from ..runtime.settings import whole_number

Extents = SupportsIndex | Sequence[SupportsIndex]
_LARGEST = {"grid": (2**31 - 1, 65535, 65535), "block": (1024, 1024, 64), "cluster": (32, 32, 32)}


def _triple(name: str, extents: Extents) -> Triple:
    given = list(extents) if isinstance(extents, Sequence) else [extents]
    if not 1 <= len(given) <= 3:
        raise usage_error(f"{name} must be a number or up to three, not {extents!r}")
    x, y, z = (
        whole_number(f"{name}'s {axis}", value, 1, most)
        for axis, value, most in zip("xyz", [*given, 1, 1], _LARGEST[name], strict=False)
    )
    return x, y, z


def _shown(extents: Sequence[int]) -> str:
    return str(extents[0]) if prod(extents[1:]) == 1 else " x ".join(map(str, extents))


def _agreed(
    name: str, given: Extents | None, required: Sequence[int] | None, default: Sequence[int]
) -> Triple:
    extents = _triple(name, (required or default) if given is None else given)
    if required and extents != _triple(name, required):
        raise usage_error(
            f"the kernel requires a {name} of {_shown(required)}, and is given {_shown(extents)}"
        )
    return extents


def shape_of(
    kernel: Kernel, grid: Extents, block: Extents | None, cluster: Extents | None, shared: int
) -> Shape:
    directives, chip = kernel.source.directives, chip_of(kernel.target)
    shape = Shape(
        _triple("grid", grid),
        _agreed("block", block, directives.get("reqntid"), directives.get("maxntid") or [1]),
        _agreed("cluster", cluster, directives.get("reqnctapercluster"), [1]),
        whole_number("shared", shared, 0),
        cluster is not None or "reqnctapercluster" in directives,
    )
    most_threads = min(MOST_CTA_THREADS, prod(directives.get("maxntid") or [MOST_CTA_THREADS]))
    if shape.threads > most_threads:
        raise usage_error(f"a block of this kernel has at most {most_threads} threads, not {shape.threads}")
    most_ctas = min([chip.cluster, *directives.get("maxclusterrank", ())])
    if shape.cluster_ctas > most_ctas:
        message = (
            f"a cluster of this kernel has at most {most_ctas} CTAs on {kernel.target}, "
            f"not {shape.cluster_ctas}"
        )
        raise usage_error(message)
    if "explicitcluster" in directives and not shape.is_cluster_explicit:
        raise usage_error("the kernel must be launched with a cluster", "give cluster")
    if any(whole % part for whole, part in zip(shape.grid, shape.cluster, strict=True)):
        message = f"a grid of {_shown(shape.grid)} is not made of whole clusters of {_shown(shape.cluster)}"
        raise usage_error(message, "grid counts CTAs")
    needed = kernel.layout.shared_bytes(shape.shared)
    if needed > chip.shared:
        message = (
            f"the launch needs {needed:,} bytes of shared memory, "
            f"and a CTA of {kernel.target} has {chip.shared:,}"
        )
        raise usage_error(message)
    return shape
