"""When LLVM fails to compile a module: find a PTX version that works, or else say why none does."""

import re
from bisect import bisect_left

from ...diagnostics import CompileError
from ...tables.rules import version_text
from ..backend.process import Reply
from ..lower.machine import NEWEST_PTX
from ..select.generic import missing_math
from . import failures
from .work import Work

_LACKS_INSTRUCTION = re.compile(r"Cannot select|(?:requires|[Ii]ntroduced in) .*(?:PTX|sm_)")
_LACKS_MATH = re.compile(r"libcall|external symbol|Cannot select.*= f(?:sin|cos|tanh|exp|log|pow)")


def recover(work: Work, reply: Reply) -> tuple[int, Reply]:
    selected, prepared, target, options = work
    module = selected.module
    lacks_math = reply.status == "died" and _LACKS_MATH.search(reply.stderr) and not options.libraries
    if lacks_math and (errors := missing_math(module)):
        raise CompileError(*errors)
    if reply.status != "died" or not _LACKS_INSTRUCTION.search(reply.stderr):
        raise CompileError(
            *failures.describe_failure(module, prepared.source, reply, options, work.attempt_with)
        )
    if selected.deferred:
        named = re.search(r"intrinsic %(llvm\.[\w.]+)", reply.stderr)
        errors = [
            one.error
            for one in selected.deferred
            if named and one.form and named[1] in one.form.signature.name
        ]
        if errors:
            raise CompileError(*errors)
    working = _lowest_working(work)
    if working and not options.version:
        return working
    advice = [f"pass -mattr=+ptx{working[0]}, or leave -mattr out"] if working else _other_target(work)
    error = failures.cannot_select(module, reply, target.name, version_text(prepared.version), advice)
    raise CompileError(failures.located(error, module, prepared.source, reply, work.attempt_with))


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
