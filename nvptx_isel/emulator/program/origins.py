"""Trace addresses back to the shared variable or the parameter that they come from."""

from collections import defaultdict
from enum import Enum

from ..machine.code import Op, Register, Variable


class _Other(Enum):
    NUMBER = "it comes from no shared variable"
    UNKNOWN = "it may come from several"


_Origin = Variable | _Other
_KEEPING = {"mov": (0,), "cvt": (0,), "cvta": (0,), "mapa": (0,), "sub": (0,), "add": (0, 1), "mad": (2,)}
"""The sources that may be an address which stays in its variable."""


def _either(first: _Origin | None, second: _Origin | None) -> _Origin | None:
    return first or second if first is None or second is None or first == second else _Other.UNKNOWN


def _origin_of_result(op: Op, known: dict[int, _Origin]) -> _Origin | None:
    """None while that of a source is open."""
    if not op.is_pure:
        return _Other.NUMBER
    origins: list[_Origin | None] = []
    for one in op.inputs:
        if isinstance(one, Register):
            origins.append(known.get(one.number))
        else:
            origins.append(one if one and one.space == "shared" else _Other.NUMBER)
    mnemonic = op.site.opcode.partition(".")[0]
    if mnemonic == "selp":
        return _either(origins[0], origins[1])
    if None in origins:
        return None
    addresses = [position for position, origin in enumerate(origins) if origin is not _Other.NUMBER]
    if not addresses or mnemonic == "setp":
        return _Other.NUMBER
    is_kept = len(addresses) == len(op.writes) == 1 and addresses[0] in _KEEPING.get(mnemonic, ())
    return origins[addresses[0]] if is_kept else _Other.UNKNOWN


def trace_shared(ops: list[Op], unwritten: set[int]) -> None:
    """Give each pointer the shared variable that it must come from, if there is one."""
    known: dict[int, _Origin] = dict.fromkeys(unwritten, _Other.NUMBER)
    readers = defaultdict[int, list[Op]](list)
    for op in ops:
        for number in op.reads if op.is_pure else ():
            readers[number].append(op)
    waiting = ops[::-1]
    while waiting:
        op = waiting.pop()
        result = _origin_of_result(op, known)
        for number in op.writes:
            origin = _either(known.get(number), result)
            if origin and origin != known.get(number):
                waiting += readers[number]
                known[number] = origin
    for pointer in (pointer for op in ops for pointer in op.pointers):
        found = known.get(pointer.base.number) if isinstance(pointer.base, Register) else pointer.base
        pointer.origin = found if isinstance(found, Variable) and found.space == "shared" else None


def written_parameters(ops: list[Op]) -> set[str] | None:
    """The parameters through which a kernel may write global memory, or None if that cannot be told."""
    writers = defaultdict[int, list[Op]](list)
    for op in ops:
        if op.site.opcode.startswith(("call", "tensormap")):
            return None
        for number in op.writes:
            writers[number].append(op)
    waiting = [pointer.base for op in ops for pointer in op.pointers if pointer.is_written]
    names, seen = set[str](), set[int]()
    while waiting:
        source = waiting.pop()
        if isinstance(source, Variable):
            names.add(source.name)
        elif source and source.number not in seen:
            seen.add(source.number)
            for op in writers[source.number]:
                if op.is_pure:
                    waiting += op.inputs
                elif source.dtype.itemsize == 8:
                    return None
    return names
