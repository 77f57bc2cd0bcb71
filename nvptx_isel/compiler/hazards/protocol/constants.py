"""The rules about constants. They need no flow analysis, and hold in any function."""

from collections.abc import Iterator

from ...analysis.module import Known
from ...analysis.values import Values
from .steps import Fault, Step

_TENSOR_COLUMNS = 512
_MOST_IN_A_BARRIER = (1 << 20) - 1
_MOST_IN_LAYOUT_V1 = 511
JUDGED = frozenset(["init", "expect", "arrive", "wait", "complete", "bulk", "allocate"])
"""The kinds of step that these rules are about."""


def constant_faults(step: Step, known: Known) -> Iterator[Fault]:
    if "bulk" in step.kinds:
        yield from _buffer_overrun(step, known)
        yield from _copy_to_self(step, known)
    elif "allocate" in step.kinds:
        yield from _too_many_columns(step, known.values)
    else:
        yield from _barrier_range(step, known.values)


def _buffer_overrun(copy: Step, known: Known) -> Iterator[Fault]:
    size, shared = known.values.constant(copy.operand("size")), known.values.frame.shared
    if not size or "ignore_oob" in copy.words:
        return
    size %= 1 << 32
    for role in "destination", "source":
        address = known.addresses.of(copy.operand(role))
        room, offset = shared.sizes.get(address.variable or ""), address.offset or 0
        if room and offset + size > room:
            message = f"the copy takes {size} bytes at {address}, but {address.variable} has only {room}"
            advice = f"copy at most {max(room - offset, 0)} bytes there, or enlarge {address.variable}"
            yield Fault("buffer-overrun", copy, message, advice)
            return


def _copy_to_self(copy: Step, known: Known) -> Iterator[Fault]:
    if {"load", "reads-shared"} <= copy.kinds and "reduce" not in copy.words:
        address = known.addresses.of(copy.operand("destination"))
        if address.variable in known.values.frame.shared.variables and not address.is_remote:
            message = f"this copy must go to another CTA, but its destination {address} is in its own"
            advice = "map the destination and the barrier with mapa.shared::cluster"
            yield Fault("copy-to-self", copy, message, advice)


def _too_many_columns(step: Step, values: Values) -> Iterator[Fault]:
    """An exclusive allocation may take more."""
    columns = (values.constant(step.operand("columns")) or 0) % (1 << 32)
    if columns > _TENSOR_COLUMNS and "exclusive" not in step.words:
        message = f"this asks for {columns} columns, and tensor memory has {_TENSOR_COLUMNS}"
        yield Fault("operand-range", step, message, f"pass a power of two from 32 to {_TENSOR_COLUMNS}")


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
