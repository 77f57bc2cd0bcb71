"""From sm_100 on, two lanes of 32 bits share a register, and some intrinsics cannot be selected on a pair.

They are called for each lane apart.
"""

from collections.abc import Callable, Iterator
from functools import partial

from ...ir.emitter import Emitter
from ...ir.types import Type
from ...ir.values import Value
from .subject import Repair, Subject, Workaround

# By the type of the first operand, which is a vector.
_AT_FAULT: dict[str, Callable[[Type], bool]] = {
    "bswap": lambda type_: type_.integer_bits == 32,
    "clmul": lambda type_: type_.integer_bits == 32,
    "canonicalize": lambda type_: type_.float_bits == 32,
    "is.fpclass": lambda type_: type_.lanes.bit_count() > 1,
}


def find(subject: Subject) -> Iterator[Repair]:
    if subject.target.sm < 100:
        return
    for name, is_at_fault in _AT_FAULT.items():
        for _, call in subject.module.calls(f"@llvm.{name}.v"):
            if call.operands and is_at_fault(call.operands[0].type):
                emit = subject.emitter()
                one_lane = partial(_call, emit, name, call.type.scalar)
                yield subject.replace(call, emit, emit.each_lane(call.type, one_lane, *call.operands))


def _call(emit: Emitter, name: str, returns: Type, *operands: Value) -> Value:
    return emit.call(returns, f"@llvm.{name}{operands[0].type.suffix}", *operands)


WORKAROUND = Workaround(find)
