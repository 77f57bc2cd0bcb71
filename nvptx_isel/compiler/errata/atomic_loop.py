"""A loop of compare-and-swap starts with a weak load, which races with other threads' swaps (llvm-project
179376).

Marks round an `atomicrmw` let its load be made relaxed in the PTX. Where the PTX cannot be changed, the loop
is written out. A narrow `cmpxchg` passes `volatile` on to its load.
"""

from collections.abc import Iterator

from ...ir.atomics import swap_loop
from ...ir.instructions import Instruction
from ...ptx.body import Statement
from ...ptx.marks import mark, rewrite_marked
from .native_atomics import atom_words
from .subject import Repair, Subject, Workaround

_SCOPES = {"": "sys", "device": "gpu", "cluster": "cluster", "block": "cta"}
_READ_ONLY = {"param", "const", "nc"}
_MEMORY_MODEL = 70
"""The first target whose loads take an order."""


def find(subject: Subject) -> Iterator[Repair]:
    for _, access in subject.module.instructions("atomicrmw", "cmpxchg"):
        if access.opcode == "cmpxchg":
            if subject.layout.bits(access.accessed) < 32 and "volatile" not in access.flags:
                yield Repair(access.opcode_span, [access.with_flags([*access.flags, "volatile"])])
        elif atom_words(subject, access) or access.scope not in _SCOPES:
            continue
        elif subject.is_portable:
            is_narrow = subject.layout.bits(access.type) < 32
            if not is_narrow or access.orderings[0] == "monotonic":  # LLVM misorders a narrow `cmpxchg`.
                yield _written_out(subject, access)
        else:
            strength = (
                f"relaxed.{_SCOPES[access.scope]}" if subject.target.sm >= _MEMORY_MODEL else "volatile"
            )
            marks = [access.before(mark("loop", strength)), access.after(mark("loop"))]
            yield Repair(access.opcode_span, marks)


def _written_out(subject: Subject, access: Instruction) -> Repair:
    body = swap_loop(subject.names, access, subject.layout.size(access.type))
    emit = subject.emitter()
    return subject.replace(access, emit, subject.call_helper(emit, access.type, body, *access.operands))


def _strong(statement: Statement, marked: list[str]) -> str | None:
    mnemonic, *words = statement.words
    if mnemonic != "ld" or _READ_ONLY.intersection(words):
        return None
    return f"ld.{marked[0]}.{'.'.join(words)}{statement.text};"


def patch(ptx: str) -> str:
    return rewrite_marked(ptx, "loop", _strong)


WORKAROUND = Workaround(find, patch=patch)
