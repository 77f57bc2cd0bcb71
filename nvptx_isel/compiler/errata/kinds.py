"""Every workaround, in the order in which they are applied, with what a module must have to need it.

A kind's file has its name, and is imported when a module first needs it.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import NamedTuple

from ...ir.module import Module
from ...ir.source import Edit, Span
from ...tables.rules import Target
from ..analysis.module import Analysis
from ..lower.floats import MODE_ATTRIBUTES
from .subject import Subject, Workaround

# Any one sign will do: an opcode, the start of an intrinsic's name up to a dot, or a trait of `_traits`.
_ATOMICS = "atomicrmw", "cmpxchg", "load atomic", "store atomic"
_FROM_FLOATS = "fptosi", "fptoui", "@llvm.fptosi", "@llvm.fptoui"
_HANDLES = tuple(f"@llvm.nvvm.{name}" for name in ("suld", "sust", "suq", "tex", "tld4", "txq"))
_ROUNDINGS = "@llvm.lround", "@llvm.llround", "@llvm.lrint", "@llvm.llrint", "@llvm.modf"

KINDS: dict[str, tuple[str, ...]] = {
    "alias": ("an alias",),
    "name": ("any module",),
    "narrow-address": ("an initialiser",),
    "wide-float-global": ("wide floats",),
    "half-global": ("an initialiser",),
    "odd-global": ("odd types",),
    "packed-global": ("odd types",),
    "padded-vector": ("odd lanes",),
    "circular-global": ("an initialiser",),
    "denormal-input": ("a denormal mode",),
    "stray-ftz": ("a denormal mode",),
    "empty-parameter": ("any module",),
    "short-byval": ("short pointers",),
    "short-signature": ("short pointers",),
    "odd-signature": ("odd types",),
    "odd-parameter": ("odd types",),
    "byval-compare": ("a byval parameter",),
    "local-alloca": ("alloca",),
    "va-arg": ("va_arg",),
    "overlap": ("load",),
    "odd-store": ("odd types",),
    "odd-load": ("odd lanes",),
    "atomic-vector": ("load atomic", "store atomic"),
    "canonicalize": ("@llvm.canonicalize",),
    "packed-pair": ("@llvm.bswap", "@llvm.clmul", "@llvm.canonicalize", "@llvm.is.fpclass"),
    "computed-handle": _HANDLES,
    "event-mask": ("@llvm.nvvm.pm",),
    "stack-atomic": _ATOMICS,
    "byval-use": ("a byval parameter",),
    "frem": ("frem",),
    "powi": ("@llvm.powi",),
    "exponents": ("@llvm.ldexp", "@llvm.frexp"),
    "rounding": _ROUNDINGS,
    "float-to-i1": _FROM_FLOATS,
    "i1-to-bf16": ("sitofp",),
    "i128": ("sitofp", "uitofp", *_FROM_FLOATS),
    "singlethread": (*_ATOMICS, "fence"),
    "cluster-scope": (*_ATOMICS, "fence"),
    "atomic-loop": ("atomicrmw", "cmpxchg"),
    "internal-kernel": ("a local function",),
    "zero-clamp": ("select",),
    "shift-guard": ("shl", "lshr", "ashr"),
    "shl-nsw": ("shl",),
    "stride": ("portable",),
    "offset": ("portable",),
    "bf16-ftz": ("a denormal mode",),
    "atomic-order": _ATOMICS,
}
KINDS_OF_THE_OPTIMISER: dict[str, tuple[str, ...]] = {"zero-widened": ("fpext",)}
"""These mend the optimiser itself, so they come before it."""

SETTINGS = {"opt-disable": "slsr", "disable-separate-const-offset-from-gep": "1"}
"""Options of LLVM that every module gets. They stand for `stride` and `offset` in our own worker."""


class Mended(NamedTuple):
    analysis: Analysis
    edits: list[Edit]
    """What is still to be done to that module."""
    applied: list[tuple[str, Span]]
    consulted: list[str]
    """The kinds whose signs the module has."""

    @property
    def module(self) -> Module:
        return self.analysis.module


@cache
def _workaround(kind: str) -> Workaround:
    workaround: Workaround = import_module(f".{kind.replace('-', '_')}", __package__).WORKAROUND
    return workaround


def _traits(subject: Subject) -> dict[str, bool]:
    module = subject.module
    functions = module.functions
    initialisers = (variable.initialiser for variable in module.variables.values())
    attributes = (attribute for function in functions for attribute in module.attributes(function))
    return {
        "any module": True,
        "portable": subject.is_portable,
        "short pointers": subject.short_ptr,
        "an alias": bool(module.aliases),
        "an initialiser": any(one and one.kind not in ("zero", "undefined") for one in initialisers),
        "a local function": any(function.is_local for function in functions),
        "a byval parameter": any(one.by_value for function in functions for one in function.arguments),
        "a denormal mode": any(attribute.name in MODE_ATTRIBUTES for attribute in attributes),
        "odd types": module.may_have_odd_types,
        "odd lanes": module.may_have_odd_lanes,
        "wide floats": module.may_have_wide_floats,
    }


def _signs(subject: Subject) -> set[str]:
    signs = {trait for trait, holds in _traits(subject).items() if holds}
    signs.update(subject.module.opcodes)
    for callee in subject.module.callers:
        if isinstance(callee, str) and callee.startswith("@llvm."):
            words = callee.split(".")
            signs.update(".".join(words[:count]) for count in (2, 3))
    return signs


def work_around(
    analysis: Analysis,
    pending: Sequence[Edit],
    target: Target,
    is_portable: bool,
    kinds: Mapping[str, tuple[str, ...]] = KINDS,
) -> Mended:
    """`pending` are edits of earlier phases. Most modules have no rare trigger, and are not parsed again."""
    subject = Subject(analysis, target, is_portable)
    signs = _signs(subject)
    edits = list(pending)
    applied = list[tuple[str, Span]]()
    consulted = []

    def after(edits: list[Edit]) -> tuple[Analysis, Subject]:
        new = Analysis(subject.module.edited(edits), subject.short_ptr)
        return new, Subject(new, target, is_portable)

    for kind, needed in kinds.items():
        if signs.isdisjoint(needed):
            continue
        consulted.append(kind)
        workaround = _workaround(kind)
        repairs = list(workaround.find(subject))
        is_made_now = not workaround.is_last and any(repair.edits for repair in repairs)
        if is_made_now and edits:
            (analysis, subject), edits = after(edits), []
            repairs = list(workaround.find(subject))
        applied += ((kind, repair.span) for repair in repairs)
        edits += (edit for repair in repairs for edit in repair.edits)
        if is_made_now:
            (analysis, subject), edits = after(edits), []
            signs = _signs(subject)
    return Mended(analysis, edits, applied, consulted)


def patched(ptx: str, kinds: Iterable[str]) -> str:
    for workaround in map(_workaround, kinds):
        if workaround.patch:
            ptx = workaround.patch(ptx)
    return ptx
