"""Everything that is known about a module, as typed objects."""

from contextlib import suppress
from dataclasses import dataclass, field

from ...diagnostics import CompileError
from ...diagnostics.record import Diagnostic
from ...ir.module import Module
from ...ir.source import Span
from ...ptx.body import Statement
from ...ptx.marks import OURS
from ...tables.model import Model
from ...tables.rules import version_text
from ..errata.kinds import KINDS, KINDS_OF_THE_OPTIMISER, work_around
from ..generate.finish import finish
from ..generate.prepare import prepare
from ..generate.work import Work
from ..hazards.module import Hazards
from ..hazards.protocol.steps import mentions
from ..lower.module import lower
from ..options import Options
from ..pipeline import findings, in_order
from ..select.asm import match_statement, statements
from ..select.target import select, working_versions
from .launch import Launch, launches
from .protocol import KernelProtocol, summarise
from .selections import Selection, selections

_LISTED = "cp", "applypriority", "fence", "membar", "bar", "barrier", "clusterlaunchcontrol"
_GROUPS = "mbarrier", "sync", "tensormap", "memory", "tcgen05", "matrix"
"""The files of `nvvm/` that have such instructions."""


@dataclass(frozen=True, kw_only=True)
class AsmStatement:
    """A statement of inline asm about asynchronous copies, barriers or fences."""

    line: int
    opcode: str
    intrinsic: str | None
    """The one that it equals. None if no table has it."""


@dataclass(frozen=True, kw_only=True)
class AppliedWorkaround:
    kind: str
    line: int | None
    """None if the trigger is in linked code, or was made by the optimiser."""


@dataclass(frozen=True, kw_only=True)
class Explanation:
    file: str
    cpu: str | None
    selections: tuple[Selection, ...]
    targets: dict[str, str]
    """Each target that has all that the module needs, with the lowest PTX version at which it does."""
    diagnostics: tuple[Diagnostic, ...]
    native: tuple[Selection, ...] = ()
    """The calls that are checked here and selected by LLVM 22."""
    inline_asm: tuple[AsmStatement, ...] = ()
    workarounds: tuple[AppliedWorkaround, ...] = ()
    protocols: tuple[KernelProtocol, ...] = ()
    launches: dict[str, Launch] = field(default_factory=dict)
    """Empty unless the module compiles."""


def explain(module: Module, options: Options) -> Explanation:
    """Errors are part of the explanation."""
    selected = select(module, options)
    hazards, matched, target = Hazards(selected, options), selected.units[0].whole, selected.target
    found = in_order(module, options, findings(selected, hazards, options))
    workarounds, kernels = list[AppliedWorkaround](), dict[str, Launch]()
    if target and not selected.has_errors:
        with suppress(CompileError):  # The module is explained as far as that goes; compiling it says why.
            work = Work(
                selected, prepare(selected, target, options, hazards.alignments.edits), target, options
            )
            applied = (AppliedWorkaround(kind=kind, line=span.line) for kind, span in _with_lines(work))
            workarounds = sorted(dict.fromkeys(applied), key=lambda one: one.line or 0)
            if module.kernels:
                kernels = launches(finish(work, work.attempt(target, work.prepared.version)).ptx, target.name)
    return Explanation(
        file=module.name,
        cpu=target.name if target else None,
        selections=selections(matched, target),
        targets={
            one.name: version_text(version)
            for one, version in working_versions(selected, options.model).items()
        },
        diagnostics=tuple(diagnostic for diagnostic in found if diagnostic.code != "no-target"),
        native=selections(matched, target, native=True),
        inline_asm=tuple(_statements(module, options.model)),
        workarounds=tuple(workarounds),
        protocols=tuple(map(summarise, hazards.verdicts)),
        launches=kernels,
    )


def _is_listed(statement: Statement) -> bool:
    mnemonic = statement.words[0]
    return mnemonic in _LISTED or (
        mnemonic != "wgmma" and bool(mentions(statement.opcode) or "fence" in statement.opcode)
    )


def _statements(module: Module, model: Model) -> list[AsmStatement]:
    found = []
    for function, call, index, statement in statements(module.functions, _is_listed):
        groups = (model.group(name) if name else model.main for name in ("", *_GROUPS))
        match = match_statement(model, groups, function, call, index)
        name = match.form.signature.name if match and not match.form.refusal else None
        found.append(
            AsmStatement(line=call.callee_span.position()[0], opcode=statement.opcode, intrinsic=name)
        )
    return found


def _with_lines(work: Work) -> list[tuple[str, Span]]:
    """Once LLVM has printed a module anew, only the user's text can say where a trigger stands."""
    selected, prepared, target, options = work
    if not options.libraries and not options.optimize:
        return prepared.applied
    unit, needed = selected.units[0], {kind for kind, _ in prepared.applied}
    kinds = {kind: KINDS[kind] for kind in KINDS if kind in needed}
    if options.optimize:
        kinds |= KINDS_OF_THE_OPTIMISER
    own = work_around(unit.analysis, lower(unit, options, OURS), target, False, kinds).applied
    placed = {kind for kind, _ in own}
    return [*own, *((kind, span) for kind, span in prepared.applied if kind not in placed)]
