"""A loop of compare-and-swap starts with a weak load, which races with other threads' swaps (llvm-project
179376). And `atomicrmw` on a vector of integers is new in LLVM 24 (llvm-project 211497).

Marks round an `atomicrmw` let its load be made relaxed in the PTX. Where the PTX cannot be changed, and for
those vectors, the loop is written out. A narrow `cmpxchg` passes `volatile` on to its load.
"""

from collections.abc import Iterator

from ..ir.instructions import Instruction, order_text
from ..ir.types import IntegerType
from ..ir.values import Value
from ..ptx.body import Statement
from ..ptx.marks import mark, rewrite_marked
from .subject import Repair, Subject, Workaround
from .updates import atom_words, updated

_SCOPES = {"": "sys", "device": "gpu", "cluster": "cluster", "block": "cta"}
_ON_FAILURE = {"release": "monotonic", "acq_rel": "acquire"}
_READ_ONLY = {"param", "const", "nc"}
_MEMORY_MODEL = 70
"""The first target whose loads take an order."""


def find(subject: Subject) -> Iterator[Repair]:
    for _, access in subject.module.instructions("atomicrmw", "cmpxchg"):
        if access.opcode == "cmpxchg":
            if subject.layout.bits(access.accessed) < 32 and "volatile" not in access.flags:
                yield Repair(access.opcode_span, [access.with_flags([*access.flags, "volatile"])])
        elif access.type.lanes and access.type.integer_bits:
            yield _written_out(subject, access)
        elif atom_words(subject, access) or access.scope not in _SCOPES:
            continue
        elif subject.is_portable:
            yield _written_out(subject, access)
        else:
            strength = (
                f"relaxed.{_SCOPES[access.scope]}" if subject.target.sm >= _MEMORY_MODEL else "volatile"
            )
            marks = [access.before(mark("loop", strength)), access.after(mark("loop"))]
            yield Repair(access.opcode_span, marks)


def _written_out(subject: Subject, access: Instruction) -> Repair:
    size = subject.layout.size(access.type)
    whole = IntegerType(8 * size)
    pointer = Value(access.pointer.type, "local", "%a")
    is_pointer = access.type.space is not None
    step = subject.emitter()
    old = step.cast("inttoptr" if is_pointer else "bitcast", Value(whole, "local", "%seen"), access.type)
    new = updated(step, access.flags[-1], old, Value(access.type, "local", "%b"))
    new = step.cast("ptrtoint" if is_pointer else "bitcast", new, whole)
    order = access.orderings[0]
    orders = order_text(access.scope, [order, _ON_FAILURE.get(order, order)])
    first = f"load atomic {whole}, {pointer} {order_text(access.scope, ['monotonic'])}, align {size}"
    if size > 8:  # Such a load is itself a swap, so a guess is no slower.
        first = f"freeze {whole} 0"
    body = f"""\
entry:
  %first = {first}
  br label %again
again:
  %seen = phi {whole} [ %first, %entry ], [ %found, %again ]
  {" ".join(step.lines)}
  %pair = cmpxchg volatile {pointer}, {whole} %seen, {new} {orders}, align {size}
  %found = extractvalue {{ {whole}, i1 }} %pair, 0
  %is.done = extractvalue {{ {whole}, i1 }} %pair, 1
  br i1 %is.done, label %done, label %again
done:
  ret {old}"""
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
