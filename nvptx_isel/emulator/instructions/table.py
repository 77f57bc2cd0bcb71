"""Choose the decoder of a statement. What has none becomes an operation that faults when it runs."""

from ..base.faults import Fault, Site, unsupported
from ..machine.code import Op
from ..machine.group import Group
from . import (
    atomics,
    barriers,
    bits,
    bulk_copies,
    comparisons,
    control,
    conversions,
    floats,
    fragments,
    integers,
    launch_control,
    map_updates,
    mbarriers,
    memory,
    mma,
    moves,
    tcgen05,
    tcgen05_mma,
    tensor_copies,
    thread_copies,
    warps,
    wgmma,
    wmma,
)
from .names import Names
from .reader import Decoder, Reader, malformed


def _arithmetic(reader: Reader) -> None:
    is_float = any(word in floats.FLOATS for word in reader.words)
    (floats if is_float else integers).DECODERS[reader.key](reader)


DECODERS: dict[str, Decoder] = {
    **integers.DECODERS,
    **floats.DECODERS,
    **dict.fromkeys(integers.DECODERS.keys() & floats.DECODERS.keys(), _arithmetic),
    **bits.DECODERS,
    **comparisons.DECODERS,
    **conversions.DECODERS,
    **moves.DECODERS,
    **memory.DECODERS,
    **atomics.DECODERS,
    **control.DECODERS,
    **warps.DECODERS,
    **barriers.DECODERS,
    **mbarriers.DECODERS,
    **thread_copies.DECODERS,
    **bulk_copies.DECODERS,
    **tensor_copies.DECODERS,
    **map_updates.DECODERS,
    **launch_control.DECODERS,
    **fragments.DECODERS,
    **mma.DECODERS,
    **wmma.DECODERS,
    **wgmma.DECODERS,
    **tcgen05.DECODERS,
    **tcgen05_mma.DECODERS,
}
"""By the first words of an opcode. The longest match wins."""
_NOT_MODELLED = "sp", "rs", "scaled", "decompress"
"""Sparse products, stochastic rounding, scaled conversions and compressed operands, which have other
operands.
"""
_LONGEST_KEY = max(key.count(".") + 1 for key in DECODERS)


def read(site: Site, names: Names) -> list[Op]:
    """Raises the fault that the instruction would be."""
    if not site.opcode:
        raise malformed("it is not an instruction")
    words = site.statement.words
    keys = (".".join(words[:count]) for count in range(_LONGEST_KEY, 0, -1))
    key = next((key for key in keys if key in DECODERS), None)
    if not key or any(word.partition("::")[0] in _NOT_MODELLED for word in words):
        raise unsupported(site.opcode)
    reader = Reader(site, names, key)
    DECODERS[key](reader)
    if reader.words:
        raise unsupported(f".{reader.words[0]} in {site.opcode}")
    return reader.ops


def decode(site: Site, names: Names) -> list[Op]:
    try:
        return read(site, names)
    except Fault as fault:
        return [_refusal(site, names, fault)]


def _refusal(site: Site, names: Names, fault: Fault) -> Op:
    def run(group: Group) -> None:
        raise Fault(fault.code, fault.message, *fault.notes, help=fault.help)

    try:
        return Reader(site, names, "").emit(run)
    except Fault:  # Its guard is at fault too.
        return Op(site, run, (), ())
