"""Read each kernel and each function, apply the rules, and put the faults on the user's lines."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ....ir.entities import Function
from ....ir.instructions import Call, Instruction
from ....ir.module import Module
from ....ir.source import Span
from ...analysis.module import Analysis
from ...select.matches import Matched
from .constants import JUDGED, constant_faults
from .find_steps import POSITION, Finder, is_of_the_protocol
from .steps import Fault

if TYPE_CHECKING:
    from ....diagnostics.record import Diagnostic
    from .flatten import Flattened
    from .kernel import Kernel


class View:
    """The user's module, or a flattened copy of the `original`."""

    def __init__(self, matched: Matched, analysis: Analysis, original: Module | None = None) -> None:
        self.module = matched.module
        self.analysis = analysis
        self.original = original or matched.module
        self.finder = Finder(matched, analysis.layout)

    @cached_property
    def kernels(self) -> list[Function]:
        """Those that have barriers or bulk copies, or that call a function that has."""
        module = self.module
        if not module.kernels:
            return []
        users = (callers for callee, callers in module.callers.items() if is_of_the_protocol(callee))
        names = module.reaching(function.name for callers in users for function in callers)
        return [kernel for kernel in module.kernels if kernel.name in names]

    def is_whole(self, kernel: Function) -> bool:
        """Whether it has no stack slot, and calls no function of the module."""
        return "alloca" not in kernel.body.opcodes and not any(map(self.module.defined, kernel.references))

    def span(self, function: Function, instruction: Instruction) -> Span:
        """In the user's text."""
        if self.module is not self.original:
            instruction = self._written(function, instruction) or self.original.kernels[0].body[0]
        return instruction.callee_span if isinstance(instruction, Call) else instruction.opcode_span

    def _written(self, function: Function, instruction: Instruction) -> Instruction | None:
        for index in reversed(range(instruction.index)):
            mark = function.body[index]
            if isinstance(mark, Call) and mark.callee == POSITION:
                offset = mark.operands[0].integer or 0
                return self.original.instruction_at(
                    self.original.items[0].span._replace(start=offset, end=offset)
                )
        return None

    def report(self, function: Function, fault: Fault) -> "Diagnostic":
        message = fault.message
        if fault.related:
            message = message.replace("{line}", str(self.span(function, fault.related.instruction).line))
        span = self.span(function, fault.step.instruction)
        return self.original.report(fault.code, message, span, help=[fault.help])


class Verdict(NamedTuple):
    """On a kernel that has barriers or bulk copies."""

    name: str
    view: View
    kernel: "Kernel | None"
    """None if it was not judged."""
    obstacle: tuple[Span, str] | None = None
    """What kept it from being judged."""


def verdicts(own: View, flattened: "Flattened | None", has_errors: bool) -> list[Verdict]:
    if has_errors:
        return [
            Verdict(one.name, own, None, (one.name_span, "the module has an error")) for one in own.kernels
        ]
    flat = View(*flattened.copy, own.module) if flattened and flattened.copy else None
    copies = {}
    if flat and len(flat.module.kernels) == len(own.module.kernels):
        copies = dict(zip(own.module.kernels, flat.module.kernels, strict=True))
    found = []
    for kernel in own.kernels:
        if flat and kernel in copies and not own.is_whole(kernel):
            found.append(_verdict(kernel.name, flat, copies[kernel]))
        elif flattened and flattened.obstacle and not own.is_whole(kernel):
            reason = f"its calls and stack slots cannot be followed, as {flattened.obstacle}"
            found.append(Verdict(kernel.name, own, None, (kernel.name_span, reason)))
        else:
            found.append(_verdict(kernel.name, own, kernel))
    return found


def _verdict(name: str, view: View, function: Function) -> Verdict:
    from .flow import Unfollowable  # The rules load only for a kernel that needs them, while LLVM compiles.
    from .kernel import Kernel

    try:
        kernel = Kernel(view.analysis.of(function), view.finder.all_steps(function))
    except Unfollowable as problem:
        return Verdict(name, view, None, (view.span(function, problem.args[0]), "its control flow"))
    if kernel.of("opaque"):
        step = kernel.first_in_text(kernel.of("opaque"))
        return Verdict(
            name, view, None, (view.span(function, step.instruction), step.opcode or "the inline asm")
        )
    return Verdict(name, view, kernel)


def kernel_warnings(verdict: Verdict) -> Iterator["Diagnostic"]:
    name, view, kernel, obstacle = verdict
    if obstacle:
        message = f"the barriers and copies of {name} were not judged, because of this: {obstacle[1]}"
        yield view.original.report(
            "unjudged", message, obstacle[0], help=["--run checks them while the kernel runs"]
        )
    if not kernel:
        return
    from .barriers import barrier_faults
    from .stores import store_faults

    faults = [*barrier_faults(kernel), *store_faults(kernel)]
    if view.module is not view.original:  # Inlining has shown more constants.
        for step in kernel.flow.each(kernel.of(*JUDGED)):
            faults += constant_faults(step, kernel.known)
    yield from (view.report(kernel.frame.function, fault) for fault in faults)


def constant_warnings(view: View) -> Iterator["Diagnostic"]:
    for function in view.module.functions:
        for step in view.finder.instructions(function, JUDGED):
            known = view.analysis.of(function)
            faults = (fault for fault in constant_faults(step, known) if not step.is_disabled(known.values))
            yield from (view.report(function, fault) for fault in faults)
