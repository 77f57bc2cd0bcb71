"""Three rules about constants. They need no flow analysis, and hold in any function."""

from __future__ import annotations

from collections.abc import Iterator

from .protocol.steps import Fault, Step
from .shared import SharedMemory
from .values import Values

_MOST_IN_A_BARRIER = (1 << 20) - 1
_MOST_IN_LAYOUT_V1 = 511
JUDGED = frozenset(["init", "expect", "arrive", "wait", "complete", "bulk"])
"""The kinds of step that these rules are about."""


def constant_faults(step: Step, values: Values, shared: SharedMemory) -> Iterator[Fault]:
    if "bulk" in step.kinds:
        yield from _buffer_overrun(step, values, shared)
        yield from _copy_to_self(step, values, shared)
    else:
        yield from _barrier_range(step, values)


def _buffer_overrun(copy: Step, values: Values, shared: SharedMemory) -> Iterator[Fault]:
    size = values.constant(copy.operand("size"))
    if not size or "ignore_oob" in copy.words:
        return
    size %= 1 << 32
    for role in "destination", "source":
        address = values.address(copy.operand(role))
        room, offset = shared.sizes.get(address.variable or ""), address.offset or 0
        if room and offset + size > room:
            message = f"the copy takes {size} bytes at {address}, but {address.variable} has only {room}"
            advice = f"copy at most {max(room - offset, 0)} bytes there, or enlarge {address.variable}"
            yield Fault("buffer-overrun", copy, message, advice)
            return


def _copy_to_self(copy: Step, values: Values, shared: SharedMemory) -> Iterator[Fault]:
    if {"load", "reads-shared"} <= copy.kinds:
        address = values.address(copy.operand("destination"))
        if address.variable in shared.variables and not address.is_remote:
            message = f"this copy must go to another CTA, but its destination {address} is in its own"
            advice = "map the destination and the barrier with mapa.shared::cluster"
            yield Fault("copy-to-self", copy, message, advice)


def _barrier_range(step: Step, values: Values) -> Iterator[Fault]:
    most = _MOST_IN_LAYOUT_V1 if "layout::v1" in step.words else _MOST_IN_A_BARRIER
    ranges = {
        "count": ("count", 1, most),
        "bytes": ("byte count", 0, _MOST_IN_A_BARRIER),
        "parity": ("parity", 0, 1),
    }
    for role, (name, low, high) in ranges.items():
        number = values.constant(step.operand(role))
        if number is not None and not low <= number <= high:
            holder = "an mbarrier with layout::v1" if "layout::v1" in step.words else "an mbarrier"
            message = f"the {name} is {number}, but {holder} takes {low} to {high}"
            advice = (
                "pass the phase's lowest bit" if role == "parity" else f"pass a {name} from {low} to {high}"
            )
            yield Fault("barrier-range", step, message, advice)
