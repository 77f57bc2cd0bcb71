"""Look in LLVM's PTX for what ptxas would refuse, and the IR could not show."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..diagnostics import CompileError, about_file
from ..ptx.tokens import Statement, statements
from ..tables import words
from ..tables.availability import absent, too_old
from ..tables.rules import lowest_ptx
from . import failures
from .lower import MARK
from .mathlib import ADVICE, missing_math, undefined_calls

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic
    from .compile import Work


def audited_version(work: Work, ptx: str, version: int, external: list[str]) -> int:
    """The version that the PTX needs. `external` are the functions that it calls and does not define."""
    if errors := _undefined(work, external):
        raise CompileError(*errors)
    if not work.selected.deferred and not work.options.link:
        return version
    distinct = {statement.opcode: statement for statement in statements(ptx.replace(MARK, ""))}
    present = [words.meaning(opcode) for opcode in distinct]
    if errors := [one.error for one in work.selected.deferred if words.meaning(one.opcode) in present]:
        raise CompileError(*errors)
    return _version_for_libraries(work, distinct, version) if work.options.link else version


def _undefined(work: Work, names: list[str]) -> list[Diagnostic]:
    """LLVM prints an intrinsic that it does not know as an external function."""
    module = work.selected.module
    errors = failures.unknown_intrinsics(
        module.source, [n for n in names if n.startswith("llvm.")], work.options
    )
    if missing := {name for name in names if name.startswith("__nv_")}:
        found = [error for unit in work.selected.units for error in undefined_calls(unit.module, missing)]
        message = f"{min(missing)} is not defined; its code is in libdevice"
        errors += (
            found
            or missing_math(module)
            or [about_file(module.source.name, "needs-libdevice", message, help=[ADVICE])]
        )
    return errors


def _version_for_libraries(work: Work, distinct: dict[str, Statement], version: int) -> int:
    """libdevice has inline asm of its own, which was not read."""
    for opcode, statement in distinct.items():
        rows = [need.requirement for need in words.needs(statement)]
        need = lowest_ptx(rows, work.target)
        if need and (need <= version or not work.options.ptx):
            version = max(version, need)
            continue
        subject = f"{opcode}, in linked code,"
        if need:
            refusal = too_old(subject, need, work.target, version, need)
        else:
            refusal = absent(work.options.model, [subject], rows, work.target)
        file = work.selected.module.source.name
        raise CompileError(about_file(file, refusal.code, refusal.message, help=refusal.help))
    return version
