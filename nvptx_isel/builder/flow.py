"""Loops, one thread of a warp, and a ring of stages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from llvmlite import ir

from ..diagnostics import usage_error
from .intrinsics import call_intrinsic
from .kernels import shared_array, wait_barrier
from .values import check_position, checked_number, int32, type_of

_I32 = ir.IntType(32)
_MOST_COUNT = (1 << 20) - 1


@dataclass
class Loop:
    index: ir.Value
    values: list[ir.Value]
    """What the next round gets. After the loop, what the last one left."""


@contextmanager
def loop(builder: ir.IRBuilder, count: ir.Value | int, values: Iterable[ir.Value] = ()) -> Iterator[Loop]:
    """The block runs for each index from 0 up to `count`."""
    check_position(builder)
    limit, first, before = int32("count", count), [_I32(0), *values], builder.block
    if not all(map(type_of, first)):
        raise usage_error("the values of a loop must be llvmlite values")
    test, body, after = (builder.append_basic_block(name) for name in ("test", "body", "after"))
    builder.branch(test)
    builder.position_at_end(test)
    phis = [builder.phi(value.type) for value in first]
    builder.cbranch(builder.icmp_signed("<", phis[0], limit), body, after)
    builder.position_at_end(body)
    state = Loop(phis[0], phis[1:])
    yield state
    following = [builder.add(phis[0], _I32(1), flags=["nsw"]), *state.values]
    if list(map(type_of, following)) != list(map(type_of, first)):
        raise usage_error("the values of a loop must keep their count and their types")
    for phi, start, value in zip(phis, first, following, strict=True):
        phi.add_incoming(start, before)
        phi.add_incoming(value, builder.block)
    builder.branch(test)
    builder.position_at_end(after)
    state.values = phis[1:]


@contextmanager
def elected(builder: ir.IRBuilder) -> Iterator[None]:
    """One thread of each warp runs the block. All 32 must come to it."""
    choice = call_intrinsic(builder, "elect.sync", -1)
    with builder.if_then(builder.extract_value(choice, 1)):
        yield


@dataclass(frozen=True)
class Stage:
    index: ir.Value
    parity: ir.Value
    full: ir.Value
    empty: ir.Value
    """Its two mbarriers."""


class Ring:
    """The barriers of some stages, which a producer fills and consumers empty.

    Step n uses stage n % stages.
    """

    def __init__(self, builder: ir.IRBuilder, name: str, stages: int, *, consumers: int = 1) -> None:
        check_position(builder)
        self._builder = builder
        self._stages = checked_number("stages", stages, 1, 1024)
        self._consumers = checked_number("consumers", consumers, 1, _MOST_COUNT)
        self._barriers = shared_array(builder.module, name, ir.ArrayType(ir.IntType(64), stages), 2, align=8)

    def _barrier(self, row: int, index: ir.Value) -> ir.Value:
        return self._builder.gep(self._barriers, [_I32(0), _I32(row), index])

    def initialise(self) -> None:
        """For one thread. All must then meet at a barrier."""
        for index in range(self._stages):
            call_intrinsic(self._builder, "mbarrier.init", self._barrier(0, _I32(index)), 1)
            call_intrinsic(self._builder, "mbarrier.init", self._barrier(1, _I32(index)), self._consumers)
        call_intrinsic(self._builder, "fence.proxy.async")

    def stage(self, step: ir.Value | int) -> Stage:
        builder, number = self._builder, int32("step", step)
        index = builder.urem(number, _I32(self._stages))
        parity = builder.and_(builder.udiv(number, _I32(self._stages)), _I32(1))
        return Stage(index, parity, self._barrier(0, index), self._barrier(1, index))

    def acquire(self, step: ir.Value | int, size: int) -> Stage:
        """For one thread: wait until the stage is empty, and expect `size` bytes of copies on `full`."""
        checked_number("size", size, 1, _MOST_COUNT)
        stage = self.stage(step)
        # A new barrier passes a wait for parity 1, so the first round does not wait.
        wait_barrier(self._builder, stage.empty, self._builder.xor(stage.parity, _I32(1)))
        call_intrinsic(self._builder, "mbarrier.arrive.expect.tx.scope.cta.space.cta", stage.full, size)
        return stage

    def wait(self, step: ir.Value | int) -> Stage:
        """Until the stage is full."""
        stage = self.stage(step)
        wait_barrier(self._builder, stage.full, stage.parity)
        return stage

    def release(self, step: ir.Value | int) -> None:
        """Each thread that runs it counts as one of the consumers."""
        call_intrinsic(self._builder, "mbarrier.arrive.scope.cta.space.cta", self.stage(step).empty, 1)
