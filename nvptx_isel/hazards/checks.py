"""One check for each kind of hazard. A check speaks only of what the IR shows, and otherwise stays quiet."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from math import gcd
from typing import NamedTuple

from ..ir.pointers import Place, Root, Tracer, Value
from ..ir.symbols import Function, Parameters, Symbols
from ..ir.syntax import Operand, address_space, hidden
from ..options import Options
from ..subtarget import alternative
from ..tables.rules import Target
from ..verify import Match

_SHARED, _LOCAL = 3, 5


class Site(NamedTuple):
    match: Match
    function: Function | None
    operand: Operand
    limit: int


class Finding(NamedTuple):
    problem: str
    """It follows the operand's name."""
    help: str = ""


class Checks:
    def __init__(
        self, symbols: Symbols, options: Options, target: Target | None, matches: list[Match]
    ) -> None:
        self._symbols = symbols
        self._model = options.model
        self._target = target
        self._matches = matches
        self._tracer = Tracer(symbols, options.short_ptr)
        self.raised: dict[str, int] = {}
        """The alignments that `--align-shared` has given to globals."""

    def places(self, function: Function | None, operand: Operand) -> Value:
        if address_space(operand.type) is None:
            return ()
        return self._tracer.trace(function, operand.type, operand.value)

    def alignment(self, root: Root) -> int:
        return self.raised.get(root.name, root.align)

    def _misaligned(self, site: Site) -> Finding | None:
        for root, offset, strides in self.places(site.function, site.operand):
            # Whatever the unknown indices are, they move the address by a multiple of `step`.
            step = gcd(site.limit, *(stride.bytes for stride in strides))
            if not root:
                if offset % step:
                    return Finding(f"is {offset % step} bytes past a multiple of {step}")
                continue
            align, is_placed = self.alignment(root), root.kind != "parameter"
            if offset % min(align, step):
                advice = f"make the offset a multiple of {site.limit}"
                return Finding(f"is {offset} bytes into {root.name}", advice)
            odd = [stride for stride in strides if stride.bytes % site.limit]
            if is_placed and align < (site.limit if all(stride.is_shown for stride in odd) else step):
                advice = (
                    f"give {root.name} align {site.limit}"
                    + ", or pass --align-shared" * is_shared_global(root)
                )
                return Finding(f"points into {root.name}, which is only {align}-byte aligned", advice)
            if len(odd) == 1 and odd[0].is_shown and align >= site.limit:
                advice = f"pad each step to a multiple of {site.limit} bytes"
                return Finding(f"moves through {root.name} in steps of {odd[0].bytes} bytes", advice)
        return None

    def _tensor_map_space(self, site: Site) -> Finding | None:
        for root, *_ in self.places(site.function, site.operand):
            if root and root.is_copied:
                is_kernel = site.function and site.function.is_kernel
                mark = f'mark {root.name} "nvvm.grid_constant" (__grid_constant__ in CUDA)'
                advice = (
                    mark if is_kernel else "pass a pointer to the kernel's grid_constant parameter instead"
                )
                return Finding(
                    f"is the by-value parameter {root.name}, which is copied to local memory", advice
                )
            if root and root.space in (_SHARED, _LOCAL):
                memory = "shared" if root.space == _SHARED else "local"
                advice = 'pass the map as a byval "nvvm.grid_constant" parameter, or keep it in global memory'
                return Finding(f"points into {root.name}, which is in {memory} memory", advice)
        return None

    def _copy_size(self, site: Site) -> Finding | None:
        size = _unsigned(site.operand)
        if not size or not size % site.limit:
            return None
        return Finding(f"is {size}", f"pad the data to {size + -size % site.limit} bytes")

    def _operand_range(self, site: Site) -> Finding | None:
        value = _unsigned(site.operand)
        return Finding(f"is {value}", f"pass at most {site.limit}") if value and value > site.limit else None

    def _override_coordinate(self, site: Site) -> Finding | None:
        advice = "move the start into the override address"
        return Finding(f"is {site.operand.integer}", advice) if site.operand.integer else None

    def _negative_coordinate(self, site: Site) -> Finding | None:
        advice = "start the box inside the tensor; only its far edges may hang over"
        return Finding(f"is {site.operand.integer}", advice) if (site.operand.integer or 0) < 0 else None

    def _multicast_mask(self, site: Site) -> Finding | None:
        mask = _unsigned(site.operand)
        if mask == 0:
            return Finding(
                "is zero, so it names no CTA", "set a bit for each receiver, or turn multicast off"
            )
        size = site.function.cluster_size if mask and site.function else None
        if mask and size and mask.bit_length() > size:
            problem = f"is {mask:#x}, which names rank {mask.bit_length() - 1} in a cluster of {size}"
            return Finding(problem, f"keep the mask within {(1 << size) - 1:#x}")
        return None

    @cached_property
    def _barriers(self) -> dict[Root | None, set[tuple[Function | None, Place, str]]]:
        """Where barriers are initialised, and with which layout, by root."""
        found: dict[Root | None, set[tuple[Function | None, Place, str]]] = {}
        for match in self._matches:
            if "layout" in match.form.facts:
                function = self._symbols.function_at(match.call.callee)
                for slot in match.form.signature.positions("mbar"):
                    for place in self.places(function, match.operands[slot]):
                        found.setdefault(place.root, set()).add((function, place, match.form.facts["layout"]))
        return found

    @cached_property
    def _has_untraced_v1(self) -> bool:
        """Whether some barrier that cannot be told from the others gets layout::v1."""
        in_asm = hidden("layout::v1") in self._symbols.source.masked
        return in_asm or any(layout != "0" for *_, layout in self._barriers.get(None, ()))

    def _barrier_layout(self, site: Site) -> Finding | None:
        for place in self.places(site.function, site.operand):
            if not place.root or self._has_untraced_v1:
                continue
            near = [init for init in self._barriers.get(place.root, ()) if _may_coincide(place, init[1])]
            own = [init for init in near if init[0] is site.function]
            if {layout for *_, layout in own or near} == {"0"} and not self._may_be_set_up_elsewhere:
                advice = (
                    "initialise it with llvm.nvvm.mbarrier.init.p3(ptr addrspace(3) %bar, i32 %count, i32 1)"
                )
                return Finding(f"is {place.root.name}, which is initialised with the default layout", advice)
        return None

    @cached_property
    def _may_be_set_up_elsewhere(self) -> bool:
        """Whether a helper gives layout::v1 to a barrier that its callers choose."""
        inits = (
            init
            for root, inits in self._barriers.items()
            if root and root.kind == "parameter"
            for init in inits
        )
        return any(layout != "0" and function and not function.is_kernel for function, _, layout in inits)

    def _slow_cluster_load(self, site: Site) -> Finding:
        other = alternative(self._model, site.match.form)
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
OF_THE_FORM = Checks._slow_cluster_load, Checks._slow_multicast
"""Checks of the whole instruction, which only point at an operand."""


def is_same_anywhere(check: object, operand: Operand, parameters: Parameters) -> bool:
    """Whether a check needs nothing from the function but the operand, or the parameter that it names."""
    if address_space(operand.type) is None:
        return check is not Checks._multicast_mask or operand.integer is None
    if check is Checks._barrier_layout:
        return False
    parameter = parameters.get(operand.value)
    return "byval" not in parameter[1].attributes if parameter else operand.kind != "%"


def _unsigned(operand: Operand) -> int | None:
    return None if operand.integer is None else operand.integer % (1 << int(operand.type[1:]))


def is_shared_global(root: Root) -> bool:
    return root.kind == "global" and root.space == _SHARED


def _may_coincide(a: Place, b: Place) -> bool:
    step = gcd(*(stride.bytes for stride in a.strides | b.strides))
    return (a.offset - b.offset) % step == 0 if step else a.offset == b.offset
