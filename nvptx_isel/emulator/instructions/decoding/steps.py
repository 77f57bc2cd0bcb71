"""Operations as decoders emit them, before their registers have places."""

import ctypes
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from ...base.addresses import Space
from ...base.faults import Site
from ...base.threads import WARP
from ...machine.code import Extent, Register
from ...native import Struct

OUTPUTS = "result", "second_result", "results"
"""The fields of an operation that it writes. It reads every other register that it names."""


@dataclass(eq=False, slots=True)
class Virtual:
    """A register of the PTX, or one that holds a value between two steps of an instruction."""

    name: str
    bits: int
    is_temporary: bool = False

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1


class Constant:
    def __init__(self, value: int) -> None:
        self.value = value
        self.register = Register()
        ctypes.memmove(self.register.address, value.to_bytes(8, "little") * WARP, 8 * WARP)


@lru_cache(maxsize=4096)
def constant_operand(value: int) -> Constant:
    return Constant(value % (1 << 64))


Operand = Virtual | Constant
ZERO = constant_operand(0)
NOWHERE = Virtual("_", 64, is_temporary=True)


class Variable(NamedTuple):
    name: str
    space: Space
    """That of a function is `GENERIC`."""
    offset: int
    """Its address; for a local one, from the frame's.

    A global or constant one has its number in the module.
    """
    size: int
    extent: Extent | None = None


@dataclass(eq=False, slots=True)
class Place:
    """An operand in square brackets."""

    space: Space
    base: Operand
    offset: int
    variable: Variable | None = None
    """The one that it names."""
    is_in_frame: bool = False
    is_written: bool = False
    """Whether global memory may be written through it."""
    is_map: bool = False
    origin: Variable | None = None
    """The shared variable that it is known to come from."""


class Record(NamedTuple):
    """A struct whose fields may name registers."""

    kind: type[Struct]
    fields: dict[str, Any]


@dataclass(eq=False, slots=True)
class Step:
    site: Site
    handler: Any
    fields: dict[str, Any]
    is_pure: bool = False
    """Its results depend on the lane's own registers alone, and it does nothing else."""
    crosses_lanes: bool = False
    """It does nothing but to compute results from the registers of several lanes."""
    polls: int = 0
    """The `Polls` that say what could change its result."""
    is_strong: bool = False
    """Whether it is meant for polling."""
    targets: tuple[int, ...] = ()
    """The numbers of the statements that it may jump to."""
    continues: bool = True
    """Whether the lanes that run it may come to the next."""
    variable: Variable | None = None
    """The one whose address or value it gives."""
    guard: Virtual | None = None
    is_negated: bool = False
    is_first: bool = False
    """Of its instruction."""
    effect: int = 0
    reads: list[Virtual] = field(default_factory=list)
    writes: list[Virtual] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, value in self.fields.items():
            self._collect(value, self.writes if name in OUTPUTS else self.reads)

    def _collect(self, value: object, registers: list[Virtual]) -> None:
        if type(value) is Virtual:
            if value is not NOWHERE:
                registers.append(value)
        elif type(value) is list:
            for item in value:
                self._collect(item, registers)
        elif type(value) is Place:
            self.places.append(value)
            self._collect(value.base, self.reads)
        elif type(value) is Record:
            self._collect(list(value.fields.values()), registers)

    @property
    def mnemonic(self) -> str:
        return self.site.opcode.partition(".")[0]

    @property
    def uses(self) -> list[Virtual]:
        return [*self.reads, self.guard] if self.guard else self.reads

    @property
    def kills(self) -> list[Virtual]:
        """The registers whose old values no lane needs after it."""
        return [one for one in self.writes if one.is_temporary] if self.guard else self.writes
