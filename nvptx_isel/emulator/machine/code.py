"""A decoded kernel: prepared operations in blocks, and where its variables lie."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.faults import Site

CONSTANT_BANK = 0x1000_0000
"""Constants and a kernel's parameters. Triton needs their addresses to fit in 32 bits."""
CODE = 0x2000_0000
FIRST_REGION = 1 << 48
"""Above every address of the host."""
REGION_SPAN = 1 << 40
SHARED_WINDOW = 1 << 56
LOCAL_WINDOW = SHARED_WINDOW + (1 << 32)
FIRST_SHARED = 1024
RANK_SHIFT = 24


class Variable(NamedTuple):
    name: str
    space: str
    offset: int
    """In a frame for `local`. Otherwise its address."""
    size: int
    is_dynamic: bool = False


class Register(NamedTuple):
    number: int
    dtype: np.dtype[Any]
    """`bool`, or an unsigned integer."""
    name: str = ""


@dataclass(eq=False)
class Pointer:
    """An operand that an instruction takes as an address."""

    base: Register | Variable | None
    is_written: bool
    """Whether global memory may be written through it."""
    origin: Variable | None = None
    """The shared variable that it is known to come from."""


@dataclass(eq=False, slots=True)
class Op:
    site: Site
    run: Callable[[Any], None]
    """It is given the `Group` of the lanes whose guard holds."""
    reads: tuple[int, ...]
    writes: tuple[int, ...]
    guard: int | None = None
    is_negated: bool = False
    is_pure: bool = False
    """Its results depend on registers alone, and it does nothing else."""
    carried: frozenset[int] = frozenset()
    """Registers that are only data to it, so that an unwritten one does no harm yet."""
    gate: Callable[[Any], Array | None] | None = None
    """Says which lanes may run it, unless all may. The others wait."""
    polls: str = ""
    """`global` or `shared` if another thread can change its result, and `clock` if time does."""
    leaves: bool = False
    """It ends a block, and says where its lanes go."""
    selector: Callable[[Any], Array] | None = None
    """Only lanes for which this is equal can leave together."""
    targets: tuple[int, ...] = ()
    """Numbers of statements."""
    continues: bool = True
    """Whether the lanes that run it may come to the next."""
    is_continuation: bool = False
    """It is the second half of an instruction."""
    inputs: tuple[Register | Variable | None, ...] = ()
    pointers: tuple[Pointer, ...] = ()
    dead: tuple[int, ...] = ()
    """Registers that nothing reads after it."""


class Loop(NamedTuple):
    steering: tuple[int, ...]
    """The registers at its head that decide what it does."""
    polls: frozenset[str]
    sites: frozenset[Site]


@dataclass(eq=False, slots=True)
class Block:
    function: str
    ops: list[Op]
    """Only the first may have a gate, and only the last may leave."""
    instructions: int
    rank: int = -1
    """Lower ranks run first, so that lanes which have parted meet again."""
    next: "Block | None" = None
    jumps: list["Block"] = field(default_factory=list)
    loop: Loop | None = None
    """The one that it heads."""


class Function(NamedTuple):
    entry: Block
    unwritten: tuple[Register, ...]
    """Those that may be read before they are written."""
    frame_size: int
    frame_align: int
    parameters: tuple[Register | Variable, ...]
    results: tuple[Register | Variable, ...]
    register_names: dict[int, str]
    most_live: int


class Layout(NamedTuple):
    shared: tuple[Variable, ...]
    static_end: int
    dynamic_start: int
    parameters: tuple[Variable, ...]
    constants: tuple[Variable, ...]
    bank: bytes
    globals: tuple[tuple[Variable, bytes], ...]
    """Each with as many bytes as its initialiser gives."""

    def shared_end(self, dynamic: int) -> int:
        return self.dynamic_start + dynamic if dynamic else self.static_end
