"""A decoded kernel, as the interpreter walks it."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import TYPE_CHECKING

from ..base.addresses import Space
from ..base.faults import Site
from ..base.threads import WARP
from ..native import Pointer, Struct, inline, inlined, native
from ..native.primitives import bits_of, fill_words

if TYPE_CHECKING:
    from .state import Warp

IDLE_TURNS = 8
"""A lap of a loop that polls and has barriers is taken to last at most this many turns of its warp."""
SINK = 0
"""An operand is the offset of a register in its frame, or the negated address of a constant's."""


class Register(Struct):
    values: Pointer[int] = inline(WARP)
    """For each lane, with zeros above the register's width."""
    unwritten_lanes: int
    """The lanes that have any uninitialised bit."""
    padding: Pointer[int] = inline(7)
    unwritten: Pointer[int] = inline(WARP)
    """For those lanes: the uninitialised bits."""

    @inlined
    def unwritten_bits(self, lane: int) -> int:
        return self.unwritten[lane] if self.unwritten_lanes >> lane & 1 else 0

    @inlined
    def put(self, lane: int, value: int, unwritten: int) -> None:
        self.values[lane] = value
        if unwritten:
            self.unwritten[lane] = unwritten
            self.unwritten_lanes |= 1 << lane
        else:
            self.unwritten_lanes &= ~(1 << lane)

    @native
    def fill(self, value: int, lanes: int) -> None:
        fill_words(self.values, value, lanes)
        self.unwritten_lanes &= ~lanes

    @native
    def mark_unwritten(self, bits: int, lanes: int) -> None:
        for lane in bits_of(lanes):
            self.unwritten[lane] = bits
        self.unwritten_lanes |= lanes


class Watch(Struct):
    """Which registers of a `wgmma` or a `tcgen05.ld` an operation uses. Each has a number in its function."""

    reads: Pointer[int]
    read_count: int
    writes: Pointer[int]
    write_count: int
    is_move: bool


class Op(Struct):
    """One step of an instruction. Each kind of operation adds its operands in a subclass."""

    run: Callable[[Warp, Op, int], None]
    """It is given the lanes whose guard holds."""
    next: Op | None
    rank: int
    """Lower ranks run first."""
    instructions: int
    """1 for the first step of an instruction."""
    guard: int
    skipping_value: int
    """A lane whose guard has this value does not run it."""
    effect: int
    """Its number in the kernel, if it does more than to compute registers."""
    watch: Watch | None
    result: int
    site: Site


class Extent(Struct):
    """The addresses of a variable in shared or local memory."""

    start: int
    end: int
    is_dynamic: bool
    """It is the dynamic shared memory, whose size the launch gives."""
    offset: int
    """Of a local variable: where its bytes are in a lane's part of the frame."""
    name: str


class Address(Struct):
    """An operand in square brackets."""

    base: int
    offset: int
    space: Space
    is_in_frame: bool
    """It counts from the frame's first local address."""
    origin: Extent | None
    """The shared variable that it is known to come from."""


class Slot(Struct):
    """Where an argument or a result is passed: a register, or a variable of the frame."""

    operand: int
    variable: Extent | None
    size: int


class Routine(Struct):
    """A kernel or a function."""

    name: str
    number: int
    entry: Op | None
    """One that the driver provides, or that is only declared, has none."""
    register_bytes: int
    unwritten: Pointer[int]
    unwritten_masks: Pointer[int]
    unwritten_count: int
    """The registers that may be read before they are written, with the mask of each one's bits."""
    watched_count: int
    variables: Pointer[Extent]
    variable_count: int
    stack_bytes: int
    stack_span: int
    """Its local addresses have gaps between the variables, and its bytes have none."""
    parameters: Pointer[Slot]
    parameter_count: int
    result_count: int


class Polls(IntEnum):
    """Bits that say what could end a loop which changes nothing itself."""

    SHARED = 1
    GLOBAL = 2
    CLOCK = 4
    LOOP = 8
    """Every loop has this one."""
