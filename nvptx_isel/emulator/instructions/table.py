"""Choose the decoder of a statement. What has none becomes an operation that faults when it runs."""

from ..base.faults import Fault, Site, malformed, unsupported
from .arithmetic import bits, comparisons, conversions, floats, integers, moves, video
from .control import branches, calls
from .copies import bulk_copies, groups, launch_control, map_updates, tensor_copies, thread_copies
from .decoding.names import Names
from .decoding.reader import Decoder, Reader
from .decoding.steps import Step
from .matrices import (
    matrix_moves,
    mma,
    tcgen05_allocation,
    tcgen05_mma,
    tcgen05_moves,
    tcgen05_shift,
    wgmma,
    wmma,
)
from .memory import atomics, fences, loads
from .synchronisation import barriers, mbarriers, warps

_MODULES = (
    *(integers, floats, bits, comparisons, conversions, moves, video),
    *(branches, calls, loads, atomics, fences, warps, barriers, mbarriers),
    *(groups, thread_copies, bulk_copies, tensor_copies, map_updates, launch_control),
    *(matrix_moves, mma, wmma, wgmma, tcgen05_allocation, tcgen05_moves, tcgen05_shift, tcgen05_mma),
)


def _arithmetic(reader: Reader) -> None:
    is_float = any(word in floats.FLOATS for word in reader.words)
    (floats if is_float else integers).DECODERS[reader.key](reader)


DECODERS: dict[str, Decoder] = {
    **{key: decoder for module in _MODULES for key, decoder in module.DECODERS.items()},
    **dict.fromkeys(integers.DECODERS.keys() & floats.DECODERS.keys(), _arithmetic),
}
"""By the first words of an opcode. The longest match wins."""
_LONGEST_KEY = max(key.count(".") + 1 for key in DECODERS)


def read(site: Site, names: Names) -> list[Step]:
    """Raises the fault that the instruction would be."""
    if not site.opcode:
        raise malformed("it is not an instruction")
    words = site.statement.words
    keys = (".".join(words[:count]) for count in range(min(len(words), _LONGEST_KEY), 0, -1))
    key = next((key for key in keys if key in DECODERS), None)
    if not key:
        raise unsupported(site.opcode)
    reader = Reader(site, names, key)
    DECODERS[key](reader)
    if reader.words:
        raise unsupported(f".{reader.words[0]} in {site.opcode}")
    return reader.steps()


def decode(site: Site, names: Names) -> list[Step]:
    try:
        return read(site, names)
    except Fault as fault:
        reader = Reader(site, names, "")
        step = branches.refuse(reader, fault)
    try:
        return reader.steps()
    except Fault:  # Its guard is at fault too.
        return [step]
