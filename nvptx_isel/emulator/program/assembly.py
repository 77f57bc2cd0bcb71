"""Turn the steps of a function into the operations that the interpreter walks."""

from itertools import pairwise
from typing import Any

from ..base.faults import Site
from ..instructions.control.branches import Lap, enter_loop, run_lap
from ..instructions.decoding.steps import NOWHERE, Constant, Place, Record, Step, Virtual
from ..machine.code import SINK, Address, Op, Register, Watch
from ..native import Pointer
from .control_flow import Block
from .liveness import assign_slots, describe_loop


def watched_registers(steps: list[Step]) -> dict[Virtual, int]:
    """A number for each register of a `wgmma` or a `tcgen05.ld`, and those it is moved from or to."""
    watched = {
        register
        for step in steps
        if "in_flight" in step.fields
        for register in _in_flight(step)[0] + step.writes
    }
    moves = [{*step.reads, *step.writes} for step in steps if step.mnemonic == "mov"] if watched else []
    has_grown = True
    while has_grown:
        before = len(watched)
        for registers in [*moves, *reversed(moves)]:
            if not watched.isdisjoint(registers):
                watched |= registers
        has_grown = len(watched) > before
    return {register: number for number, register in enumerate(watched)}


def _in_flight(step: Step) -> tuple[list[Virtual], list[Virtual]]:
    """The registers that asynchronous work goes on reading, and writing."""
    factor = step.fields["a"].fields["registers"] if "a" in step.fields else []
    return [register for register in factor if isinstance(register, Virtual)], step.writes


class Assembly:
    def __init__(self, blocks: list[Block], loops: list[list[Block]], watched: dict[Virtual, int]) -> None:
        self._watched = watched
        self._size = Register.layout().size
        self.offsets = {register: slot * self._size for register, slot in assign_slots(blocks).items()}
        self.offsets[NOWHERE] = SINK
        self.register_bytes = max(self.offsets.values()) + self._size
        self.constants: set[Constant] = set()
        """The operations point into these."""
        self.steps: dict[int, Step] = {}
        """By the address of each one's operation."""
        self._rank = 0
        self._firsts: dict[Block, Op] = {}
        self._entries: dict[Block, Lap] = {}
        self._laps: dict[Block, Lap] = {}
        self._loops = {loop[0]: set(loop) for loop in loops}
        self.entry = self._assemble(blocks, loops)

    def _assemble(self, blocks: list[Block], loops: list[list[Block]]) -> Op:
        positions = {block: position for position, block in enumerate(blocks)}
        ending: dict[Block, list[Block]] = {}
        for loop in reversed(loops):
            ending.setdefault(max(loop, key=positions.__getitem__), []).append(loop[0])
        fields = {loop[0]: self._loop_fields(loop) for loop in loops}
        lasts: dict[Block, Any] = {}
        for block in blocks:
            if block in fields:
                self._entries[block] = Lap(run=enter_loop, rank=self._next_rank(), **fields[block])
            ops = [self._operation(step) for step in block.steps]
            for op, following in pairwise(ops):
                op.next = following
            if ops:
                self._firsts[block] = ops[0]
                lasts[block] = ops[-1]
            for head in ending.get(block, ()):
                self._laps[head] = Lap(run=run_lap, rank=self._next_rank(), **fields[head])
        for head in fields:
            self._entries[head].next = self._laps[head].next = self._firsts[head]
        for block, last in lasts.items():
            last.next = self._target(block, block.next) if block.next else None
            if block.jumps:
                last.jumps = Pointer.of(self._target(block, other) for other in block.jumps)
        return self._firsts.get(blocks[0]) or self._target(blocks[0], blocks[1])

    def _target(self, source: Block, target: Block) -> Op:
        if target not in self._loops:
            return self._firsts[target]
        return self._laps[target] if source in self._loops[target] else self._entries[target]

    def _next_rank(self) -> int:
        self._rank += 1
        return self._rank

    def _new_offset(self) -> int:
        self.register_bytes += self._size
        return self.register_bytes - self._size

    def _loop_fields(self, blocks: list[Block]) -> dict[str, object]:
        loop = describe_loop(blocks)
        site: Site = blocks[0].steps[0].site
        return {
            "site": site,
            "stamp": self._new_offset(),
            "steering": Pointer.of(self.offsets[register] for register in loop.steering),
            "saved": Pointer.of(self._new_offset() for _ in loop.steering),
            "count": len(loop.steering),
            "waits_for": loop.polls,
            "has_barrier": loop.has_barrier,
            "is_eager": loop.is_eager,
        }

    def _operation(self, step: Step) -> Op:
        handler, kind = (
            step.handler if type(step.handler) is tuple else (step.handler, step.handler.parameters["op"])
        )
        fields = {name: self.resolved(value) for name, value in step.fields.items()}
        if step.guard:
            fields["guard"] = self.offsets[step.guard]
            fields["skipping_value"] = step.is_negated
        if "in_flight" in fields:
            fields["in_flight"] = self._watch(*_in_flight(step))
        elif self._watched and not self._watched.keys().isdisjoint([*step.reads, *step.writes]):
            fields["watch"] = self._watch(step.reads, step.writes, is_move=step.mnemonic == "mov")
        op: Op = kind(
            run=handler,
            site=step.site,
            rank=self._next_rank(),
            instructions=step.is_first,
            effect=step.effect,
            **fields,
        )
        self.steps[op.address] = step
        return op

    def _watch(self, reads: list[Virtual], writes: list[Virtual], is_move: bool = False) -> Watch:
        read = [self._watched[register] for register in reads if register in self._watched]
        written = [self._watched[register] for register in writes if register in self._watched]
        return Watch(
            reads=Pointer.of(read),
            read_count=len(read),
            writes=Pointer.of(written),
            write_count=len(written),
            is_move=is_move,
        )

    def resolved(self, value: Any) -> Any:
        """With places for its registers."""
        kind = type(value)
        if kind is Virtual:
            return self.offsets.get(value, SINK)
        if kind is Constant:
            self.constants.add(value)
            return -value.register.address
        if kind is list:
            return Pointer.of(map(self.resolved, value))
        if kind is Place:
            origin = value.origin.extent if value.origin else None
            base = self.resolved(value.base)
            return Address(
                base=base,
                offset=value.offset,
                space=value.space,
                is_in_frame=value.is_in_frame,
                origin=origin,
            )
        if kind is Record:
            return value.kind(**{name: self.resolved(field) for name, field in value.fields.items()})
        return value
