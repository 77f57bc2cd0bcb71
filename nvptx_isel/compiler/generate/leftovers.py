"""Look in LLVM's PTX for what ptxas would refuse, and the IR could not show."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...diagnostics import CompileError, about_file
from ...ptx.body import Statement
from ...ptx.module import Module
from ...tables import words
from ...tables.availability import absent, too_old
from ...tables.rules import lowest_ptx
from ..select.generic import LINK_ADVICE, missing_math, undefined_calls
from .work import Work

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic


def checked_version(work: Work, ptx: Module, version: int) -> int:
    """The version that the PTX needs."""
    if errors := _undefined(work, [name for name, function in ptx.functions.items() if function.is_external]):
        raise CompileError(*errors)
    if not work.selected.deferred and not work.options.libraries:
        return version
    distinct = {one.opcode: one for function in ptx.functions.values() for one in function.body.statements}
    present = [words.meaning(opcode) for opcode in distinct]
    if errors := [one.error for one in work.selected.deferred if words.meaning(one.opcode) in present]:
        raise CompileError(*errors)
    return _version_for_libraries(work, distinct, version) if work.options.libraries else version


def _undefined(work: Work, names: list[str]) -> list[Diagnostic]:
    """LLVM prints an intrinsic that it does not know as an external function."""
    if not names:
        return []
    from .failures import unknown_intrinsics  # Most compilations never need it.

    module = work.selected.module
    errors = unknown_intrinsics(module, [name for name in names if name.startswith("llvm.")], work.options)
    if missing := {name for name in names if name.startswith("__nv_")}:
        found = [error for unit in work.selected.units for error in undefined_calls(unit.module, missing)]
        message = f"{min(missing)} is not defined; its code is in libdevice"
        errors += (
            found
            or missing_math(module)
            or [about_file(module.name, "needs-libdevice", message, help=[LINK_ADVICE])]
        )
    return errors


def _version_for_libraries(work: Work, distinct: dict[str, Statement], version: int) -> int:
    """libdevice has inline asm of its own, which was not read."""
    for opcode, statement in distinct.items():
        rows = [need.requirement for need in words.needs(statement)]
        need = lowest_ptx(rows, work.target)
        if need and (need <= version or not work.options.version):
            version = max(version, need)
            continue
        subject = f"{opcode}, in linked code,"
        if need:
            refusal = too_old(subject, need, work.target, version, need)
        else:
            refusal = absent(work.options.model, [subject], rows, work.target)
        file = work.selected.module.name
        raise CompileError(about_file(file, refusal.code, refusal.message, help=refusal.help))
    return version
