"""`tcgen05.shift`. It is in one pipeline with the products of its thread."""

from ...base.addresses import Space
from ...base.threads import WARP
from ...checks.accesses import AccessKind, Agent, Proxy
from ...machine.code import Address, Op
from ...machine.cursors import address_in
from ...machine.faults import lane_fault
from ...machine.state import Warp
from ...machine.tensor_memory import first_of_group, shift_rows
from ...native import handler
from ...native.primitives import bits_of
from ..decoding.reader import Decoder, Reader
from .tcgen05_allocation import cta_group

_COLUMNS = 8


class _TensorShift(Op):
    place: Address
    ctas: int
    reading: AccessKind
    writing: AccessKind


@handler
def _run_shift(warp: Warp, op: _TensorShift, lanes: int) -> None:
    for lane in bits_of(lanes):
        address = address_in(warp, op.place, lane)
        if (address >> 16) % WARP:
            raise lane_fault(
                warp,
                lane,
                "run-misaligned",
                f"a shift starts at lane {address >> 16}, which is no multiple of 32",
            )
        first = first_of_group(warp, lane, op.ctas)
        for rank in range(first, first + op.ctas):
            cta = warp.cta.cluster.ctas[rank]
            shift_rows(warp, lane, cta, op.reading, op.writing, address & 0xFFFF, _COLUMNS)
    warp.launch.spend(1000)


def _shift(reader: Reader) -> None:
    reader.count(1)
    reader.need("down")
    reader.emit(
        _run_shift,
        ctas=cta_group(reader),
        place=reader.address(0, Space.TENSOR),
        reading=reader.kind(agent=Agent.TCGEN05_MMA, proxy=Proxy.NONE),
        writing=reader.kind(agent=Agent.TCGEN05_MMA, proxy=Proxy.NONE, writes=True),
    )


DECODERS: dict[str, Decoder] = {"tcgen05.shift": _shift}
