"""What the protocol rules saw in each kernel, so that their silence is not taken for proof."""

from dataclasses import dataclass

from ..hazards.protocol.barriers import Barrier, find_barriers
from ..hazards.protocol.kernel import Kernel
from ..hazards.protocol.steps import Step
from ..hazards.protocol.verdicts import Verdict, View


@dataclass(frozen=True, kw_only=True)
class BarrierUse:
    line: int
    threads: int | None
    """The most that run it at a time, if that is known."""
    amount: int | None
    """Its count, bytes or parity, if that is a constant."""


@dataclass(frozen=True, kw_only=True)
class BarrierSummary:
    """The instructions that name one barrier, or one ring of barriers."""

    variable: str
    offset: int | None
    """None if it is chosen at run time."""
    inits: tuple[BarrierUse, ...]
    arrivals: tuple[BarrierUse, ...]
    expects: tuple[BarrierUse, ...]
    copies: tuple[BarrierUse, ...]
    waits: tuple[BarrierUse, ...]


@dataclass(frozen=True, kw_only=True)
class KernelProtocol:
    kernel: str
    is_judged: bool
    opaque_line: int | None
    opaque: str | None
    """What kept the kernel from being judged. It stands on that line."""
    barriers: tuple[BarrierSummary, ...]
    untraced_lines: tuple[int, ...]
    """Uses of a barrier whose global is unknown. They count for every barrier."""


def summarise(verdict: Verdict) -> KernelProtocol:
    kernel, view = verdict.kernel, verdict.view
    barriers = (
        sorted(find_barriers(kernel), key=lambda b: (b.variable, b.offset is None, b.offset))
        if kernel
        else []
    )
    untraced = (
        kernel.flow.each(kernel.on_barriers & ~sum(barrier.own for barrier in barriers)) if kernel else ()
    )
    return KernelProtocol(
        kernel=verdict.name[1:],
        is_judged=bool(kernel),
        opaque_line=verdict.obstacle[0].line if verdict.obstacle else None,
        opaque=verdict.obstacle[1] if verdict.obstacle else None,
        barriers=tuple(_barrier(kernel, view, barrier) for barrier in barriers if kernel),
        untraced_lines=tuple(sorted({_line(kernel, view, step) for step in untraced if kernel})),
    )


def _line(kernel: Kernel, view: View, step: Step) -> int:
    return view.span(kernel.frame.function, step.instruction).position()[0]


def _barrier(kernel: Kernel, view: View, barrier: Barrier) -> BarrierSummary:
    def uses(kind: str, role: str) -> tuple[BarrierUse, ...]:
        return tuple(
            BarrierUse(
                line=_line(kernel, view, step),
                threads=kernel.threads.most(step),
                amount=kernel.constant(step, role),
            )
            for step in kernel.flow.each(barrier.own & kernel.of(kind))
        )

    return BarrierSummary(
        variable=barrier.variable[1:],
        offset=barrier.offset,
        inits=uses("init", "count"),
        arrivals=uses("arrive", "count"),
        expects=uses("expect", "bytes"),
        copies=uses("load", "size"),
        waits=uses("wait", "parity"),
    )
