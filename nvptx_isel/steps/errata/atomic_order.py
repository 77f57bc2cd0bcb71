"""`atomicrmw` becomes a bare `atom`, which is relaxed and `.gpu` whatever the IR says (llvm-project 179553).

Marks round the instruction carry its order and scope to the PTX. Where LLVM makes a loop of
compare-and-swap, that is right as it is. At 128 bits `seq_cst` aborts LLVM, so that is written out.
"""

import re
from collections.abc import Iterator

from ...ir.instructions import Instruction
from ...ir.source import Edit
from ...ir.syntax import unmask
from ...ptx.marks import mark, rewrite_marked
from ...ptx.tokens import Statement
from ...regexes import regex
from .common import Repair, Subject, Workaround

_SCOPES = {"": "sys", "device": "gpu", "cluster": "cluster", "block": "cta"}
_ORDERS = {
    "monotonic": "relaxed",
    "acquire": "acquire",
    "release": "release",
    "acq_rel": "acq_rel",
    "seq_cst": "sc",
}
_SCOPE = regex(r'syncscope\s*\(\s*"([^"]*)"\s*\)')
_MEMORY_MODEL, _SCOPED = 70, 60
"""The first targets whose `atom` takes an order, and a scope."""


def find(subject: Subject) -> Iterator[Repair]:
    for opcode in "cmpxchg", "load", "store":
        for access in subject.instructions(opcode, "" if opcode == "cmpxchg" else r"\s+atomic"):
            if edits := _wide_sequential(subject, access):
                yield Repair(access.at, edits)
    for access in subject.instructions("atomicrmw"):
        tail = unmask(access.expression.tail)
        named = _SCOPE.search(tail)
        scope = _SCOPES.get(named[1] if named else "")
        order = next(
            (_ORDERS[word] for word in re.findall(r"\w+", _SCOPE.sub("", tail)) if word in _ORDERS), None
        )
        if edits := _wide_sequential(subject, access):
            yield Repair(access.at, edits)
        elif scope and order and (order, scope) != ("relaxed", "gpu"):
            opening = access.before(mark("atomic", order, scope, str(subject.target.sm)))
            yield Repair(access.at, marks=[opening, access.after(mark("atomic"))])


def _wide_sequential(subject: Subject, access: Instruction) -> list[Edit]:
    expression = access.expression
    is_wide = {"i128", "fp128"} & {expression.type, *(type_ for type_, _ in expression.operands)}
    if not is_wide or "seq_cst" not in expression.tail or subject.target.sm < 90:
        return []
    scope = _SCOPE.search(expression.tail)
    weaker = expression.tail.replace("seq_cst", "release" if expression.opcode == "store" else "acquire")
    tail = expression.end - len(expression.tail), expression.end, unmask(weaker)
    return [access.before(f"fence {scope[0] if scope else ''} seq_cst"), tail]


def _ordered(statement: Statement, marked: list[str]) -> str | None:
    mnemonic, *words = statement.words
    if mnemonic != "atom" or {*_ORDERS.values(), *_SCOPES.values()} & {*words}:
        return None
    order, scope, sm = marked[0], marked[1], int(marked[2])
    rest = f"{'.'.join(words)}{statement.operands};"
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


WORKAROUND = Workaround(find, patch=patch)
