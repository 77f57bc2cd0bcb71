"""`atomicrmw` becomes a bare `atom`, which is relaxed and `.gpu` whatever the IR says (llvm-project 179553).

Marks round the instruction carry its order and scope to the PTX. Where LLVM makes a loop of
compare-and-swap, that is right as it is. At 128 bits `seq_cst` aborts LLVM, so that is written out.
"""

from collections.abc import Iterator

from ..ir.instructions import Instruction, order_text
from ..ir.source import Edit
from ..ptx.body import Statement
from ..ptx.marks import mark, rewrite_marked
from .subject import Repair, Subject, Workaround

_SCOPES = {"": "sys", "device": "gpu", "cluster": "cluster", "block": "cta"}
_ORDERS = {
    "monotonic": "relaxed",
    "acquire": "acquire",
    "release": "release",
    "acq_rel": "acq_rel",
    "seq_cst": "sc",
}
_MEMORY_MODEL, _SCOPED = 70, 60
"""The first targets whose `atom` takes an order, and a scope."""


def find(subject: Subject) -> Iterator[Repair]:
    for _, access in subject.module.atomic_accesses():
        order, scope = _ORDERS.get(access.orderings[0]), _SCOPES.get(access.scope)
        if (
            subject.layout.bits(access.accessed) == 128
            and "seq_cst" in access.orderings
            and subject.target.sm >= 90
        ):
            yield Repair(access.opcode_span, _fenced(access))
        elif access.opcode == "atomicrmw" and scope and order and (order, scope) != ("relaxed", "gpu"):
            opening = access.before(mark("atomic", order, scope, str(subject.target.sm)))
            yield Repair(
                access.opcode_span, [] if subject.is_portable else [opening, access.after(mark("atomic"))]
            )


def _fenced(access: Instruction) -> list[Edit]:
    weaker = "release" if access.opcode == "store" else "acquire"
    orderings = [weaker if ordering == "seq_cst" else ordering for ordering in access.orderings]
    return [
        access.before(f"fence {order_text(access.scope, ['seq_cst'])}"),
        access.with_order(access.scope, orderings),
    ]


def _ordered(statement: Statement, marked: list[str]) -> str | None:
    mnemonic, *words = statement.words
    if mnemonic != "atom" or {*_ORDERS.values(), *_SCOPES.values()} & {*words}:
        return None
    order, scope, sm = marked[0], marked[1], int(marked[2])
    rest = f"{'.'.join(words)}{statement.text};"
    if sm >= _MEMORY_MODEL:
        if order == "sc":
            return f"fence.sc.{scope};\n\tatom.acquire.{scope}.{rest}"
        return f"atom.{order}.{scope}.{rest}"
    barrier = f"membar.{'gl' if scope == 'gpu' else scope};"
    lines = [f"atom.{scope}.{rest}" if sm >= _SCOPED else f"atom.{rest}"]
    if order in ("release", "acq_rel", "sc"):
        lines.insert(0, barrier)
    if order in ("acquire", "acq_rel", "sc"):
        lines.append(barrier)
    return "\n\t".join(lines)


def patch(ptx: str) -> str:
    return rewrite_marked(ptx, "atomic", _ordered)


WORKAROUND = Workaround(find, is_last=True, patch=patch)
