"""Everything that is known about a module, as typed objects."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field

from ..diagnostics import CompileError, Diagnostic
from ..ir.syntax import OperandReader
from ..options import Options
from ..regexes import regex
from ..steps.asm import match_statement
from ..steps.compile import Work, generated
from ..steps.conclude import in_order, unresolved
from ..steps.errata import KINDS, KINDS_OF_THE_OPTIMISER, Applied, work_around
from ..steps.finish import finish
from ..steps.lower import MARK, lower
from ..steps.prepare import prepare
from ..steps.select import Selected, written_instructions
from ..steps.warn import Hazards
from ..tables.availability import working_targets
from ..tables.matches import Module
from ..tables.model import Model
from ..tables.rules import Target, version_text
from .launch import Launch, launches
from .protocol import KernelProtocol, summarise
from .selections import Selection, selections

_LISTED = regex(
    r"(cp|applypriority|mbarrier|fence|membar|bar|barrier|tensormap|clusterlaunchcontrol)\b|(?!wgmma).*(async|mbarrier|fence|tensormap)"
)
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
    """Each target that has all of the module's intrinsics and asm, with the lowest PTX
    version at which it does."""
    diagnostics: tuple[Diagnostic, ...]
    native: tuple[Selection, ...] = ()
    """The calls that are checked here and selected by LLVM 22."""
    inline_asm: tuple[AsmStatement, ...] = ()
    workarounds: tuple[AppliedWorkaround, ...] = ()
    protocols: tuple[KernelProtocol, ...] = ()
    launches: dict[str, Launch] = field(default_factory=dict)
    """Empty unless the module compiles."""


def explain(selected: Selected, hazards: Hazards, options: Options) -> Explanation:
    module, target = selected.module, selected.target
    rows = [row for form in {match.form for match in module.matches} for row in form.requires]
    rows += (row for written in written_instructions(module) for row in written.rows)
    found = in_order(selected, options, [*hazards.warnings, *unresolved(selected, options)])
    workarounds, kernels = (
        _compiled(selected, target, options) if target and not selected.has_errors else ((), {})
    )
    return Explanation(
        file=module.source.name,
        cpu=target.name if target else None,
        selections=selections(module, target),
        targets={
            one.name: version_text(version) for one, version in working_targets(options.model, rows).items()
        },
        diagnostics=tuple(diagnostic for diagnostic in found if diagnostic.code != "no-target"),
        native=selections(module, target, native=True),
        inline_asm=tuple(_statements(module, options.model)),
        workarounds=workarounds,
        protocols=tuple(map(summarise, hazards.verdicts)),
        launches=kernels,
    )


def _statements(module: Module, model: Model) -> list[AsmStatement]:
    found, reader = [], OperandReader()
    for asm in module.asm:
        for index, statement in enumerate(asm.statements):
            if _LISTED.match(statement.opcode):
                groups = (model.group(name) if name else model.main for name in ("", *_GROUPS))
                match = match_statement(model, groups, asm, index, asm.call.operands(module.source, reader))
                name = match.form.signature.name if match and not match.form.refusal else None
                line = module.source.position(asm.call.span[0])[0]
                found.append(AsmStatement(line=line, opcode=statement.opcode, intrinsic=name))
    return found


def _compiled(
    selected: Selected, target: Target, options: Options
) -> tuple[tuple[AppliedWorkaround, ...], dict[str, Launch]]:
    """A module that LLVM refuses is explained as far as that goes; compiling it says why."""
    workarounds, kernels = list[AppliedWorkaround](), dict[str, Launch]()
    with suppress(CompileError):
        work = Work(selected, prepare(selected, target, options), target, options)
        applied = _with_lines(work)
        places = dict.fromkeys((one.source.line_of(one.at), one.kind) for one in applied)
        workarounds = [
            AppliedWorkaround(kind=kind, line=line) for line, kind in sorted(places, key=lambda p: p[0] or 0)
        ]
        if selected.module.symbols.kernels:
            code = generated(work, work.attempt(target, work.prepared.version))
            kernels = launches(
                finish(code.ptx, target.name, code.version, code.has_full_debug, True).ptx, target.name
            )
    return tuple(workarounds), kernels


def _with_lines(work: Work) -> list[Applied]:
    """Once LLVM has printed a module anew, only the user's text can say where a trigger stands."""
    selected, prepared, target, options = work
    if not options.link and not options.optimize:
        return prepared.applied
    lowered = lower(selected.units[0], options, MARK, [])
    needed = {one.kind for one in prepared.applied}
    kinds = {kind: KINDS[kind] for kind in KINDS if kind in needed}
    if options.optimize:
        kinds |= KINDS_OF_THE_OPTIMISER
    own = work_around(lowered, target, options, kinds=kinds).applied
    placed = {one.kind for one in own}
    return [*own, *(one for one in prepared.applied if one.kind not in placed)]
