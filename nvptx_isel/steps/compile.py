"""Have LLVM 22 compile a prepared module, at a PTX version that works."""

from __future__ import annotations

import re
from bisect import bisect_left
from typing import NamedTuple

from ..backend import pool
from ..backend.process import Reply
from ..diagnostics import CompileError, Diagnostic, about_file
from ..options import Options
from ..ptx.module import external_functions
from ..ptx.tokens import statements
from ..tables import words
from ..tables.availability import absent, too_old
from ..tables.rules import Target, lowest_ptx, version_text
from . import failures
from .machine import NEWEST_PTX, machine, sendable
from .mathlib import ADVICE, missing_math, undefined_calls
from .prepare import Prepared
from .select import Selected
from .target import full_debug_span

_LACKS_INSTRUCTION = re.compile(r"Cannot select|(?:requires|[Ii]ntroduced in) .*(?:PTX|sm_)")
_LACKS_MATH = re.compile(r"libcall|external symbol|Cannot select.*= f(?:sin|cos|tanh|exp|log|pow)")


class Generated(NamedTuple):
    ptx: str
    version: int
    has_full_debug: bool
    warnings: list[Diagnostic]


class Work(NamedTuple):
    selected: Selected
    prepared: Prepared
    target: Target
    options: Options

    def job(self, target: Target | None = None, version: int | None = None) -> pool.Job:
        described = machine(
            self.selected.units[0].triple,
            target or self.target,
            version or self.prepared.version,
            self.options,
        )
        request = "compile", sendable(self.prepared.source), described
        return pool.Job(request, self.options.timeout, self.prepared.settings)

    def attempt(self, target: Target, version: int) -> Reply:
        with self.job(target, version) as job:
            return job.reply()


def generated(work: Work, reply: Reply) -> Generated:
    """The PTX in LLVM's reply, once nothing is known that ptxas would refuse in it."""
    source, version = work.selected.module.source, work.prepared.version
    if reply.status != "ok":
        version, reply = _recover(work, reply)
    ptx = reply.text
    for patch in work.prepared.patches:
        ptx = patch(ptx)
    if errors := _undefined(work, external_functions(ptx)) or _still_there(work, ptx):
        raise CompileError(*errors)
    has_full_debug = any(full_debug_span(unit.module.symbols) for unit in work.selected.units)
    if work.options.link:
        version = _version_for_libraries(work, ptx, version)
    return Generated(ptx, version, has_full_debug, failures.printed_warnings(source.name, reply.stderr))


def _recover(work: Work, reply: Reply) -> tuple[int, Reply]:
    selected, prepared, target, options = work
    source = selected.module.source
    lacks_math = reply.status == "died" and _LACKS_MATH.search(reply.stderr) and not options.link
    if lacks_math and (errors := missing_math(selected.module)):
        raise CompileError(*errors)
    if reply.status != "died" or not _LACKS_INSTRUCTION.search(reply.stderr):
        raise CompileError(*failures.describe_failure(source, prepared.source, reply, options))
    if selected.deferred:
        named = re.search(r"intrinsic %(llvm\.[\w.]+)", reply.stderr)
        errors = [one.error for one in selected.deferred if named and named[1] in one.intrinsic]
        if errors:
            raise CompileError(*errors)
    working = _lowest_working(work)
    if working and not options.ptx:
        return working
    advice = [f"pass -mattr=+ptx{working[0]}, or leave -mattr out"] if working else _other_target(work)
    raise CompileError(
        failures.cannot_select(source, reply, target.name, version_text(prepared.version), advice)
    )


def _lowest_working(work: Work) -> tuple[int, Reply] | None:
    """LLVM does not say which version an instruction of its own needs, so search for it."""
    versions = [v for v in work.options.model.ptx_versions if work.prepared.version < v <= NEWEST_PTX]
    replies: dict[int, Reply] = {}

    def works(version: int) -> bool:
        if version not in replies:
            replies[version] = work.attempt(work.target, version)
        return replies[version].status == "ok"

    if not versions or not works(versions[-1]):
        return None
    lowest = versions[bisect_left(versions, True, key=works)]
    return lowest, replies[lowest]


def _other_target(work: Work) -> list[str]:
    """The a targets have the most features. Try the nearest, then the first of each generation."""
    sm = work.target.sm
    richest = [t for t in work.options.model.targets.values() if t.suffix == "a" and t != work.target]
    for other in sorted((t for t in richest if t.sm == sm or t.sm % 10 == 0), key=lambda t: t.sm != sm):
        status = work.attempt(other, NEWEST_PTX).status
        if status == "ok":
            return [f"LLVM compiles this module with -mcpu={other.name}"]
        if status == "timeout":
            break
    return []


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


def _still_there(work: Work, ptx: str) -> list[Diagnostic]:
    if not work.selected.deferred:
        return []
    present = [
        words.meaning(opcode)
        for opcode in {statement.opcode for statement in statements(ptx.replace("\x01", ""))}
    ]
    return [one.error for one in work.selected.deferred if words.meaning(one.opcode) in present]


def _version_for_libraries(work: Work, ptx: str, version: int) -> int:
    """libdevice has inline asm of its own, which was not read."""
    distinct = {statement.opcode: statement for statement in statements(ptx.replace("\x01", ""))}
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
