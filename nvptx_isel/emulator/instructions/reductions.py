"""Update memory in place, as atomics and reducing copies do.

Updates of one place take turns in the order given.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, run_starts
from ..base.store import Data, differ
from ..checks.acts import Agent
from ..machine.access import Piece, write_piece
from ..machine.wave import Wave
from ..numbers.arithmetic import calculate
from .floats import FLOATS, extreme, packed, scalar, unpacked
from .operands import DTYPES


def _swapped_if_equal(old: Array, wanted: Array, new: Array) -> Array:
    is_equal = np.all(old == wanted, axis=1, keepdims=True)
    return np.where(is_equal, new, old)


ASSOCIATIVE: dict[str, np.ufunc] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_ON_INTEGERS: dict[str, Callable[..., Array]] = {
    **ASSOCIATIVE,
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
    "exch": lambda old, new: new,
    "cas": _swapped_if_equal,
}
OPERATIONS = tuple(_ON_INTEGERS)
ON_FLOATS = "add", "min", "max", "exch"
_LONG = 24
"""More updates of one place than this are taken as a sequence of their own."""
_WINDOW = 256


class Reduction(NamedTuple):
    operation: str
    type: str
    is_flushed: bool = False

    def apply(self, old: Array, *operands: Array) -> Array:
        """Each has a row for each place."""
        if self.type not in FLOATS or self.operation == "exch":
            return _ON_INTEGERS[self.operation](old, *operands)
        name, code = scalar(self.type), DTYPES[scalar(self.type)]
        a, b = (
            unpacked(name, np.ascontiguousarray(one).view(code), self.is_flushed)
            for one in (old, operands[0])
        )
        values = (
            calculate("add", name, "rn", a, b)
            if self.operation == "add"
            else extreme(self.operation, False, a, b)
        )
        return packed(name, values, "rn", self.is_flushed).view(old.dtype)

    def running(self, first: Array, *operands: Array) -> Array:
        """The value of one place before each update, and after the last."""
        function, values = _ON_INTEGERS[self.operation], np.concatenate([first, operands[0]])
        if self.type not in FLOATS and isinstance(function, np.ufunc):
            return function.accumulate(values, dtype=values.dtype)
        if self.operation == "add" and self.type in ("f32", "f64"):
            sums = np.add.accumulate(unpacked(self.type, values, self.is_flushed))
            if not differ(packed(self.type, sums), packed(self.type, sums, "rn", self.is_flushed)):
                return packed(self.type, sums)
        if self.operation == "exch":
            return values
        done = 0
        while done < len(operands[0]):  # Many updates change nothing, such as those that find a lock taken.
            some = [operand[done : done + _WINDOW] for operand in operands]
            current = values[done : done + 1].repeat(len(some[0]), axis=0)
            new = self.apply(current, *some)
            count = int(np.append((new != current).any(axis=1), True).argmax())
            count = min(count + 1, len(new))
            values[done + 1 : done + 1 + count] = new[:count]
            done += count
        return values

    def in_turn(self, offsets: Array, memory: Array, operands: list[Array]) -> tuple[Array, Array]:
        """The bytes that each update finds, and those that it leaves. `memory` has them before any."""
        dtype = DTYPES[self.type]
        old, operands = memory.view(dtype).copy(), [np.ascontiguousarray(one).view(dtype) for one in operands]
        new, order = self.apply(old, *operands).copy(), offsets.argsort(kind="stable")
        starts = run_starts(offsets[order])
        lengths = np.diff(starts, append=len(order))
        for turn in range(1, lengths.max(where=lengths <= _LONG, initial=0)):
            places = starts[(lengths > turn) & (lengths <= _LONG)] + turn
            index = order[places]
            old[index] = new[order[places - 1]]
            new[index] = self.apply(old[index], *(operand[index] for operand in operands))
        for start, length in zip(starts[lengths > _LONG], lengths[lengths > _LONG], strict=True):
            index = order[start : start + length]
            values = self.running(old[index[:1]], *(operand[index] for operand in operands))
            old[index], new[index] = values[:-1], values[1:]
        return old.view(np.uint8), new.view(np.uint8)


def update(
    wave: Wave, piece: Piece, size: int, agent: Agent, reduction: Reduction, operands: list[Data]
) -> Data:
    """Gives what each found. `operands` are those of the whole request."""
    store, offsets, agent = piece.store, piece.offsets, agent.at(piece.chosen)
    memory, operands = store.get(offsets, size), [operand.at(piece.chosen) for operand in operands]
    old, new = (
        Data(one) for one in reduction.in_turn(offsets, memory.values, [one.values for one in operands])
    )
    if any(one.twin is not None for one in (memory, *operands)):
        twins = reduction.in_turn(offsets, memory.other, [one.other for one in operands])
        old, new = Data(old.values, twins[0]), Data(new.values, twins[1])
    is_done = np.ones(len(offsets), bool)
    if reduction.operation == "cas":
        is_done = (old.values == operands[0].values).all(axis=1)
    if len(index := is_done.nonzero()[0]):
        write_piece(wave, Piece(store, index, offsets[index]), size, agent, new.at(index))
    if len(index := (~is_done).nonzero()[0]):
        wave.checker.read(store, offsets[index], size, agent.at(index))
    return old
