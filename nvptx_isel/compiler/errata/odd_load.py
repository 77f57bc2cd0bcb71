"""From sm_100 on, LLVM loads 5 to 7 bytes of narrow lanes as a pair of words, which it then cannot select.

The lanes are loaded apart. There is no upstream report.
"""

from collections.abc import Iterator
from math import gcd

from ...ir.types import I64
from ...ir.values import integer
from .subject import Repair, Subject, Workaround


def find(subject: Subject) -> Iterator[Repair]:
    if subject.target.sm < 100 or not subject.module.may_have_odd_lanes:
        return
    for _, load in subject.module.instructions("load"):
        element = load.type.scalar
        if load.type.lanes.bit_count() < 2 or element.bits not in (8, 16):
            continue
        emit = subject.emitter()
        head = " ".join(["load", *load.flags])
        lanes = []
        for offset in range(0, load.type.lanes * element.bits // 8, element.bits // 8):
            pointer = emit.define(
                load.pointer.type, f"getelementptr i8, {load.pointer}, {integer(I64, offset)}"
            )
            align = gcd(load.align or element.bits // 8, offset)
            lanes.append(emit.define(element, f"{head} {element}, {pointer}, align {align}"))
        yield subject.replace(load, emit, emit.vector(load.type, lanes))


WORKAROUND = Workaround(find)
