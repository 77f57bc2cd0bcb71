"""Whether PTX has one instruction for an `atomicrmw`."""

from ...ir.instructions import Instruction
from .subject import Subject

_ATOM_ON_INTEGERS = {
    "xchg": "exch.b",
    "add": "add.u",
    "sub": "add.u",
    "and": "and.b",
    "or": "or.b",
    "xor": "xor.b",
    "max": "max.s",
    "min": "min.s",
    "umax": "max.u",
    "umin": "min.u",
    "uinc_wrap": "inc.u",
    "udec_wrap": "dec.u",
}
_ATOM_ON_FLOATS = {
    "float": ("add.f32", 0),
    "double": ("add.f64", 60),
    "half": ("add.noftz.f16", 70),
    "bfloat": ("add.noftz.bf16", 90),
}
"""Each with the first target that has it."""


def atom_words(subject: Subject, access: Instruction) -> str | None:
    """The operation and the type of the `atom` that LLVM selects. None if it makes a loop."""
    operation = access.flags[-1]
    bits = subject.layout.bits(access.type)
    if operation == "fadd" and access.type in _ATOM_ON_FLOATS:
        words, first_target = _ATOM_ON_FLOATS[access.type]
        return words if subject.target.sm >= first_target else None
    if operation in ("and", "or", "xor"):  # A narrower one works on the word around it.
        bits = max(bits, 32)
    widths = {"xchg": (32, 64, 128), "uinc_wrap": (32,), "udec_wrap": (32,)}.get(operation, (32, 64))
    if operation in _ATOM_ON_INTEGERS and bits in widths:
        return f"{_ATOM_ON_INTEGERS[operation]}{bits}"
    return None
