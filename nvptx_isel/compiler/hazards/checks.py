"""One check for each kind of hazard. A check speaks only of what the IR shows, and otherwise stays quiet."""

from collections.abc import Callable
from functools import cached_property
from math import gcd
from typing import NamedTuple

from ...ir.entities import Function
from ...ir.types import LOCAL, SHARED
from ...tables.availability import alternative
from ...tables.model import Model
from ...tables.rules import Target
from ..analysis.calls import Given
from ..analysis.module import Analysis
from ..analysis.places import Alternatives, Root
from ..select.matches import Use
from ..select.units import Unit
from .layouts import Layouts

_FIRST_DYNAMIC_BYTE = 1024
"""With no static variable before it, a dynamic array starts right after the 1 KiB that is reserved."""
_OF_THE_ADDRESS = "misaligned", "tensor-map-space"
"""These depend on one operand alone, which many copies share."""


class Site(NamedTuple):
    use: Use
    slot: int
    limit: int


class Finding(NamedTuple):
    problem: str
    """It follows the operand's name."""
    help: str = ""


def places(analysis: Analysis, function: Function, address: Given) -> Alternatives:
    """None for a number, or for an address that inline asm computes."""
    known = analysis.of(function)
    value = known.values.given(address) if address.value.integer is None else None
    return known.places.of(value) if value else ()


class Checks:
    """`raised` has the alignments that `--align-shared` has given to globals."""

    def __init__(
        self, unit: Unit, model: Model, target: Target | None, uses: list[Use], raised: dict[str, int]
    ) -> None:
        self._matched = unit.used
        self._analysis = unit.analysis
        self._model = model
        self._target = target
        self._uses = uses
        self._raised = raised
        self._unknown: dict[Function, frozenset[str]] = {}
        self._of_addresses: dict[tuple[str, Function, Given, int], Finding | None] = {}

    def unknown(self, function: Function) -> frozenset[str]:
        """The names of the parameters of which the IR says nothing but their types."""
        if function not in self._unknown:
            pairs = zip(function.parameters, function.arguments, strict=False)
            self._unknown[function] = frozenset(
                value.text for value, argument in pairs if not argument.attributes
            )
        return self._unknown[function]

    def find(self, check: str, use: Use, slot: int, limit: int) -> Finding | None:
        if check not in _OF_THE_ADDRESS:
            return CHECKS[check](self, Site(use, slot, limit))
        key = check, use.function, use.given(slot), limit
        if key not in self._of_addresses:
            self._of_addresses[key] = CHECKS[check](self, Site(use, slot, limit))
        return self._of_addresses[key]

    def _places(self, use: Use, slot: int) -> Alternatives:
        return places(self._analysis, use.function, use.given(slot))

    def _signed(self, site: Site) -> int | None:
        value, function = site.use.operands[site.slot], site.use.function
        if value.integer is not None or not function.body.operation(value):
            return value.integer
        return self._analysis.of(function).values.constant(site.use.given(site.slot))

    def _unsigned(self, site: Site) -> int | None:
        number = self._signed(site)
        bits = site.use.form.signature.slots[site.slot].type.integer_bits or 64
        return None if number is None else number % (1 << bits)

    def _alignment(self, root: Root, function: Function) -> int:
        align, shared = self._raised.get(root.name, root.align), self._analysis.shared
        if is_shared_global(root) and root.name in shared.dynamic and not shared.used_by(function):
            return max(align, _FIRST_DYNAMIC_BYTE)
        return align

    def _misaligned(self, site: Site) -> Finding | None:
        for root, offset, strides in self._places(site.use, site.slot):
            # Whatever the unknown indices are, they move the address by a multiple of `step`.
            step = gcd(site.limit, *(stride.bytes for stride in strides))
            if not root:
                if offset % step:
                    return Finding(f"is {offset % step} bytes past a multiple of {step}")
                continue
            align, is_placed = self._alignment(root, site.use.function), root.kind != "parameter"
            if offset % min(align, step):
                advice = f"make the offset a multiple of {site.limit}"
                return Finding(f"is {offset} bytes into {root.name}", advice)
            odd = [stride for stride in strides if stride.bytes % site.limit]
            if is_placed and align < (site.limit if all(stride.is_shown for stride in odd) else step):
                advice = f"give {root.name} align {site.limit}"
                if is_shared_global(root):
                    advice += ", or pass --align-shared"
                return Finding(f"points into {root.name}, which is only {align}-byte aligned", advice)
            if len(odd) == 1 and odd[0].is_shown and align >= site.limit:
                advice = f"pad each step to a multiple of {site.limit} bytes"
                return Finding(f"moves through {root.name} in steps of {odd[0].bytes} bytes", advice)
        return None

    def _tensor_map_space(self, site: Site) -> Finding | None:
        for root, *_ in self._places(site.use, site.slot):
            if root and root.is_copied:
                is_kernel = self._matched.module.is_kernel(site.use.function)
                mark = f'mark {root.name} "nvvm.grid_constant" (__grid_constant__ in CUDA)'
                advice = (
                    mark if is_kernel else "pass a pointer to the kernel's grid_constant parameter instead"
                )
                return Finding(
                    f"is the by-value parameter {root.name}, which is copied to local memory", advice
                )
            if root and root.space in (SHARED, LOCAL):
                memory = "shared" if root.space == SHARED else "local"
                advice = 'pass the map as a byval "nvvm.grid_constant" parameter, or keep it in global memory'
                return Finding(f"points into {root.name}, which is in {memory} memory", advice)
        return None

    def _copy_size(self, site: Site) -> Finding | None:
        size = self._unsigned(site)
        if not size or not size % site.limit:
            return None
        return Finding(f"is {size}", f"pad the data to {size + -size % site.limit} bytes")

    def _operand_range(self, site: Site) -> Finding | None:
        value = self._unsigned(site)
        return Finding(f"is {value}", f"pass at most {site.limit}") if value and value > site.limit else None

    def _override_coordinate(self, site: Site) -> Finding | None:
        number = self._signed(site)
        return Finding(f"is {number}", "move the start into the override address") if number else None

    def _negative_coordinate(self, site: Site) -> Finding | None:
        number, advice = (
            self._signed(site),
            "start the box inside the tensor; only its far edges may hang over",
        )
        return Finding(f"is {number}", advice) if number and number < 0 else None

    def _multicast_mask(self, site: Site) -> Finding | None:
        mask = self._unsigned(site)
        if mask == 0:
            return Finding(
                "is zero, so it names no CTA", "set a bit for each receiver, or turn multicast off"
            )
        size = self._matched.module.cluster_size(site.use.function) if mask else None
        if mask and size and mask.bit_length() > size:
            problem = f"is {mask:#x}, which names rank {mask.bit_length() - 1} in a cluster of {size}"
            return Finding(problem, f"keep the mask within {(1 << size) - 1:#x}")
        return None

    @cached_property
    def _layouts(self) -> Layouts:
        return Layouts(self._matched, self._uses, self._places)

    def _barrier_layout(self, site: Site) -> Finding | None:
        for place in self._places(site.use, site.slot):
            if place.root and self._layouts.is_default(site.use.function, place):
                advice = (
                    "initialise it with llvm.nvvm.mbarrier.init.p3(ptr addrspace(3) %bar, i32 %count, i32 1)"
                )
                return Finding(f"is {place.root.name}, which is initialised with the default layout", advice)
        return None

    def _slow_cluster_load(self, site: Site) -> Finding:
        other = alternative(self._model, site.use.form)
        advice = f"use {other.signature.name} if the destination is in this CTA" if other else ""
        return Finding(f"is in cluster shared memory on {self._target and self._target.name}", advice)

    def _slow_multicast(self, site: Site) -> Finding:
        name = self._target.name if self._target else ""
        excepted = [
            row
            for hazard in self._model.hazards
            if hazard.check == "slow-multicast"
            for row in hazard.except_on
        ]
        better = self._model.targets.get(name + "a")
        advice = f"use -mcpu={better.name}" if better and any(row.has(better) for row in excepted) else ""
        return Finding(f"turns multicast on for {name}", advice or "let each CTA load its own copy")


CHECKS: dict[str, Callable[[Checks, Site], Finding | None]] = {
    "misaligned": Checks._misaligned,
    "tensor-map-space": Checks._tensor_map_space,
    "copy-size": Checks._copy_size,
    "operand-range": Checks._operand_range,
    "override-coordinate": Checks._override_coordinate,
    "negative-coordinate": Checks._negative_coordinate,
    "multicast-mask": Checks._multicast_mask,
    "barrier-layout": Checks._barrier_layout,
    "slow-cluster-load": Checks._slow_cluster_load,
    "slow-multicast": Checks._slow_multicast,
}
OF_THE_VALUE = frozenset(
    [
        "misaligned",
        "tensor-map-space",
        "copy-size",
        "operand-range",
        "override-coordinate",
        "negative-coordinate",
        "multicast-mask",
    ]
)
"""Checks that have nothing to say of an unknown value."""
OF_THE_FORM = "slow-cluster-load", "slow-multicast"
"""Checks of the whole instruction, which only point at an operand."""


def is_shared_global(root: Root) -> bool:
    return root.kind == "global" and root.space == SHARED
