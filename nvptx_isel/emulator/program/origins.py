"""Trace addresses back to the shared variable or the parameter that they come from."""

from collections import defaultdict
from enum import Enum

from ..base.addresses import Space
from ..base.tensor_maps import USED_BYTES
from ..instructions.decoding.steps import Step, Variable, Virtual


class _Other(Enum):
    NUMBER = "it comes from no shared variable"
    UNKNOWN = "it may come from several"


_Origin = Variable | _Other
_KEEPING = {"mov": "a", "cvt": "a", "cvta": "a", "mapa": "a", "sub": "a", "add": "ab", "mad": "c"}
"""The operands that may be an address which stays in its variable."""


def _either(first: _Origin | None, second: _Origin | None) -> _Origin | None:
    return first or second if first is None or second is None or first == second else _Other.UNKNOWN


def _origin_of_result(step: Step, known: dict[Virtual, _Origin]) -> _Origin | None:
    """None while that of a source is open."""
    if step.variable and step.variable.space == Space.SHARED_CTA:
        return step.variable
    if not step.is_pure or step.mnemonic == "setp":
        return _Other.NUMBER
    if step.mnemonic == "selp" and "b" in step.fields:
        choices = (step.fields[name] for name in "ab")
        return _either(*(known.get(one) if isinstance(one, Virtual) else _Other.NUMBER for one in choices))
    if not all(register in known for register in step.reads):
        return None
    addresses = [register for register in step.reads if known[register] is not _Other.NUMBER]
    if not addresses:
        return _Other.NUMBER
    kept = [step.fields.get(name) for name in _KEEPING.get(step.mnemonic, "")]
    return known[addresses[0]] if len(addresses) == 1 and addresses[0] in kept else _Other.UNKNOWN


def trace_shared(steps: list[Step], unwritten: set[Virtual]) -> None:
    """Give each address the shared variable that it must come from, if there is one."""
    known: dict[Virtual, _Origin] = dict.fromkeys(unwritten, _Other.NUMBER)
    readers = defaultdict[Virtual, list[Step]](list)
    waiting = steps[::-1]
    while waiting:
        step = waiting.pop()
        result = _origin_of_result(step, known)
        for register in step.reads if step.is_pure else ():
            if step not in readers[register][-1:]:
                readers[register].append(step)
        for register in step.writes:
            origin = _either(known.get(register), result)
            if origin and origin != known.get(register):
                waiting += readers.pop(register, ())
                known[register] = origin
    for place in (place for step in steps for place in step.places):
        found = known.get(place.base) if isinstance(place.base, Virtual) else None
        place.origin = found if isinstance(found, Variable) else None


def written_variables(steps: list[Step]) -> set[Variable] | None:
    """The parameters and variables through which a kernel may write global memory.

    None if that is not known.
    """
    writers = defaultdict[Virtual, list[Step]](list)
    for step in steps:
        if step.mnemonic in ("call", "tensormap"):
            return None
        for register in step.writes:
            writers[register].append(step)
    written: set[Variable] = set()
    places = [place for step in steps for place in step.places if place.is_written]
    for is_map in False, True:
        chosen = [place for place in places if place.is_map == is_map]
        found = _variables_behind([place.base for place in chosen], writers)
        if found is None:
            return None
        found.update(place.variable for place in chosen if place.variable)
        if is_map and any(one.space != Space.PARAM or one.size < USED_BYTES for one in found):
            return None
        written |= found
    return written


def _variables_behind(operands: list[object], writers: dict[Virtual, list[Step]]) -> set[Variable] | None:
    waiting = [operand for operand in operands if isinstance(operand, Virtual)]
    seen = set(waiting)
    variables: set[Variable] = set()
    while waiting:
        register = waiting.pop()
        for step in writers[register]:
            if step.variable:
                variables.add(step.variable)
            elif step.is_pure or step.crosses_lanes:
                waiting += set(step.reads) - seen
                seen.update(step.reads)
            elif register.bits == 64:
                return None
    return variables
