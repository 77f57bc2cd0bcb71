"""Warn about calls that break a rule of the hardware. The rules are in patterns/hazards.toml.

A check speaks only of what the IR shows. Where a value is unknown it stays quiet.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from math import gcd
from typing import NamedTuple

from .diagnostics import Diagnostic
from .ir.pointers import Place, Root, Tracer, Value
from .ir.source import Edit, Source
from .ir.symbols import Function, Parameters, Symbols
from .ir.syntax import Operand, address_space, hidden
from .options import Options
from .subtarget import alternative
from .tables.forms import Form
from .tables.rules import Hazard, Target, fill, holds
from .verify import Match

_SHARED, _LOCAL = 3, 5


class _Rule(NamedTuple):
    """A hazard as it applies to one parameter of one form. It fires once, on the first slot at fault."""

    hazard: Hazard
    check: Callable[[Hazards, _Site], _Finding | None]
    slots: list[int]
    limit: int
    harmless: set[object]
    """Operands and parameters that are known to pass, in any function."""


class _Site(NamedTuple):
    match: Match
    function: Function | None
    operand: Operand
    limit: int


class _Finding(NamedTuple):
    problem: str
    """It follows the operand's name."""
    help: str = ""


class Hazards:
    def __init__(self, source: Source, options: Options, target: Target | None, matches: list[Match]) -> None:
        self._source = source
        self._model = options.model
        self._ignored = options.ignored
        self._target = target
        self._matches = matches
        self._symbols = Symbols(source)
        self._tracer = Tracer(self._symbols, options.short_ptr)
        self._rules: dict[Form, list[_Rule]] = {}
        self._harmless: dict[tuple[str, str], set[object]] = defaultdict(set)
        self._raised: dict[str, int] = {}

    def warnings(self) -> Iterator[Diagnostic]:
        matches = [match for match in self._matches if not match.spelling.is_native]
        for function, part in self._symbols.by_function([match.call.callee for match in matches]):
            yield from self._check_function(function, matches[part])

    def _check_function(self, function: Function | None, matches: list[Match]) -> Iterator[Diagnostic]:
        parameters = function.parameters if function else {}
        answers: dict[tuple[object, ...], _Finding | None] = {}
        for match in matches:
            operands, silenced = match.operands, []
            for hazard, check, slots, limit, harmless in self._rules_for(match.form):
                for slot in slots:
                    operand = operands[slot]
                    subject = parameters.get(operand.value, operand)
                    if subject in harmless:
                        continue
                    key = check, operand, limit, check in _OF_THE_FORM and match.form
                    if key not in answers:
                        answers[key] = check(self, _Site(match, function, operand, limit))
                    finding = answers[key]
                    if not finding:
                        if _is_same_anywhere(check, operand, parameters):
                            harmless.add(subject)
                    elif slot not in silenced and hazard.check not in self._ignored:
                        silenced += [slot] * (check not in _OF_THE_FORM)
                        yield self._report(match, hazard, slot, finding)
                        break

    def _report(self, match: Match, hazard: Hazard, slot: int, finding: _Finding) -> Diagnostic:
        label = match.form.signature.slots[slot].label
        message = f"{label} {finding.problem}; {fill(hazard.why, match.form.facts)}"
        advice = [finding.help] if finding.help else []
        return self._source.report(hazard.check, message, match.span(self._source, slot), label, help=advice)

    def _rules_for(self, form: Form) -> list[_Rule]:
        if form not in self._rules:
            self._rules[form] = rules = []
            for hazard in self._model.hazards:
                names = [name for name in hazard.operands if name not in form.gated]
                limit = str(
                    form.facts.get(hazard.limit, "") if isinstance(hazard.limit, str) else hazard.limit
                )
                is_excepted = any(not self._target or row.has(self._target) for row in hazard.except_on)
                if holds(hazard.when, form.facts) and not is_excepted and limit.isdecimal() and int(limit):
                    groups = filter(None, map(form.signature.positions, names))
                    check, harmless = _CHECKS[hazard.check], self._harmless[hazard.check, limit]
                    rules += [_Rule(hazard, check, slots, int(limit), harmless) for slots in groups]
        return self._rules[form]

    def _places(self, function: Function | None, operand: Operand) -> Value:
        if address_space(operand.type) is None:
            return ()
        return self._tracer.trace(function, operand.type, operand.value)

    def align_shared(self) -> tuple[list[Edit], list[Diagnostic]]:
        """Raise each shared global to the alignment that its uses need."""
        before: dict[str, int] = {}
        for match in self._matches:
            function = self._symbols.function_at(match.call.callee)
            for hazard, _, slots, limit, _ in self._rules_for(match.form):
                for root, *_ in (
                    self._places(function, match.operands[slots[0]]) if hazard.check == "misaligned" else ()
                ):
                    if root and _is_shared_global(root) and self._alignment(root) < limit:
                        before[root.name], self._raised[root.name] = root.align, limit
        edits, notes = [], []
        for name, align in self._raised.items():
            if variable := self._symbols.variable(name):
                edits.append(variable.realigned(self._source, align))
                message = f"raised the alignment of {name} from {before[name]} to {align} bytes"
                notes.append(self._source.report("aligned-shared", message, variable.name_span))
        return edits, notes

    def _alignment(self, root: Root) -> int:
        return self._raised.get(root.name, root.align)

    def _misaligned(self, site: _Site) -> _Finding | None:
        for root, offset, strides in self._places(site.function, site.operand):
            # Whatever the unknown indices are, they move the address by a multiple of `step`.
            step = gcd(site.limit, *(stride.bytes for stride in strides))
            if not root:
                if offset % step:
                    return _Finding(f"is {offset % step} bytes past a multiple of {step}")
                continue
            align, is_placed = self._alignment(root), root.kind != "parameter"
            if offset % min(align, step):
                advice = f"make the offset a multiple of {site.limit}"
                return _Finding(f"is {offset} bytes into {root.name}", advice)
            odd = [stride for stride in strides if stride.bytes % site.limit]
            if is_placed and align < (site.limit if all(stride.is_shown for stride in odd) else step):
                advice = (
                    f"give {root.name} align {site.limit}"
                    + ", or pass --align-shared" * _is_shared_global(root)
                )
                return _Finding(f"points into {root.name}, which is only {align}-byte aligned", advice)
            if len(odd) == 1 and odd[0].is_shown and align >= site.limit:
                advice = f"pad each step to a multiple of {site.limit} bytes"
                return _Finding(f"moves through {root.name} in steps of {odd[0].bytes} bytes", advice)
        return None

    def _tensor_map_space(self, site: _Site) -> _Finding | None:
        for root, *_ in self._places(site.function, site.operand):
            if root and root.is_copied:
                is_kernel = site.function and site.function.is_kernel
                mark = f'mark {root.name} "nvvm.grid_constant" (__grid_constant__ in CUDA)'
                advice = (
                    mark if is_kernel else "pass a pointer to the kernel's grid_constant parameter instead"
                )
                return _Finding(
                    f"is the by-value parameter {root.name}, which is copied to local memory", advice
                )
            if root and root.space in (_SHARED, _LOCAL):
                memory = "shared" if root.space == _SHARED else "local"
                advice = 'pass the map as a byval "nvvm.grid_constant" parameter, or keep it in global memory'
                return _Finding(f"points into {root.name}, which is in {memory} memory", advice)
        return None

    def _copy_size(self, site: _Site) -> _Finding | None:
        size = _unsigned(site.operand)
        if not size or not size % site.limit:
            return None
        return _Finding(f"is {size}", f"pad the data to {size + -size % site.limit} bytes")

    def _operand_range(self, site: _Site) -> _Finding | None:
        value = _unsigned(site.operand)
        return _Finding(f"is {value}", f"pass at most {site.limit}") if value and value > site.limit else None

    def _override_coordinate(self, site: _Site) -> _Finding | None:
        advice = "move the start into the override address"
        return _Finding(f"is {site.operand.integer}", advice) if site.operand.integer else None

    def _negative_coordinate(self, site: _Site) -> _Finding | None:
        advice = "start the box inside the tensor; only its far edges may hang over"
        return _Finding(f"is {site.operand.integer}", advice) if (site.operand.integer or 0) < 0 else None

    def _multicast_mask(self, site: _Site) -> _Finding | None:
        mask = _unsigned(site.operand)
        if mask == 0:
            return _Finding(
                "is zero, so it names no CTA", "set a bit for each receiver, or turn multicast off"
            )
        size = site.function.cluster_size if mask and site.function else None
        if mask and size and mask.bit_length() > size:
            problem = f"is {mask:#x}, which names rank {mask.bit_length() - 1} in a cluster of {size}"
            return _Finding(problem, f"keep the mask within {(1 << size) - 1:#x}")
        return None

    @cached_property
    def _barriers(self) -> dict[Root | None, set[tuple[Function | None, Place, str]]]:
        """Where barriers are initialised, and with which layout, by root."""
        found: dict[Root | None, set[tuple[Function | None, Place, str]]] = {}
        for match in self._matches:
            if "layout" in match.form.facts:
                function = self._symbols.function_at(match.call.callee)
                for slot in match.form.signature.positions("mbar"):
                    for place in self._places(function, match.operands[slot]):
                        found.setdefault(place.root, set()).add((function, place, match.form.facts["layout"]))
        return found

    @cached_property
    def _has_untraced_v1(self) -> bool:
        """Whether some barrier that cannot be told from the others gets layout::v1."""
        in_asm = hidden("layout::v1") in self._source.masked
        return in_asm or any(layout != "0" for *_, layout in self._barriers.get(None, ()))

    def _barrier_layout(self, site: _Site) -> _Finding | None:
        for place in self._places(site.function, site.operand):
            if not place.root or self._has_untraced_v1:
                continue
            near = [init for init in self._barriers.get(place.root, ()) if _may_coincide(place, init[1])]
            own = [init for init in near if init[0] is site.function]
            if {layout for *_, layout in own or near} == {"0"} and not self._may_be_set_up_elsewhere:
                advice = (
                    "initialise it with llvm.nvvm.mbarrier.init.p3(ptr addrspace(3) %bar, i32 %count, i32 1)"
                )
                return _Finding(f"is {place.root.name}, which is initialised with the default layout", advice)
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

    def _slow_cluster_load(self, site: _Site) -> _Finding:
        other = alternative(self._model, site.match.form)
        advice = f"use {other.signature.name} if the destination is in this CTA" if other else ""
        return _Finding(f"is in cluster shared memory on {self._target and self._target.name}", advice)

    def _slow_multicast(self, site: _Site) -> _Finding:
        name = self._target.name if self._target else ""
        excepted = [
            row
            for hazard in self._model.hazards
            if hazard.check == "slow-multicast"
            for row in hazard.except_on
        ]
        better = self._model.targets.get(name + "a")
        advice = f"use -mcpu={better.name}" if better and any(row.has(better) for row in excepted) else ""
        return _Finding(f"turns multicast on for {name}", advice or "let each CTA load its own copy")


_CHECKS: dict[str, Callable[[Hazards, _Site], _Finding | None]] = {
    "misaligned": Hazards._misaligned,
    "tensor-map-space": Hazards._tensor_map_space,
    "copy-size": Hazards._copy_size,
    "operand-range": Hazards._operand_range,
    "override-coordinate": Hazards._override_coordinate,
    "negative-coordinate": Hazards._negative_coordinate,
    "multicast-mask": Hazards._multicast_mask,
    "barrier-layout": Hazards._barrier_layout,
    "slow-cluster-load": Hazards._slow_cluster_load,
    "slow-multicast": Hazards._slow_multicast,
}
_OF_THE_FORM = Hazards._slow_cluster_load, Hazards._slow_multicast
"""Checks of the whole instruction, which only point at an operand."""


def _is_same_anywhere(check: object, operand: Operand, parameters: Parameters) -> bool:
    """Whether a check needs nothing from the function but the operand, or the parameter that it names."""
    if address_space(operand.type) is None:
        return check is not Hazards._multicast_mask or operand.integer is None
    if check is Hazards._barrier_layout:
        return False
    parameter = parameters.get(operand.value)
    return "byval" not in parameter[1].attributes if parameter else operand.kind != "%"


def _unsigned(operand: Operand) -> int | None:
    return None if operand.integer is None else operand.integer % (1 << int(operand.type[1:]))


def _is_shared_global(root: Root) -> bool:
    return root.kind == "global" and root.space == _SHARED


def _may_coincide(a: Place, b: Place) -> bool:
    step = gcd(*(stride.bytes for stride in a.strides | b.strides))
    return (a.offset - b.offset) % step == 0 if step else a.offset == b.offset
