"""`atomicrmw` becomes a bare `atom`, which is relaxed and `.gpu` whatever the IR says (llvm-project 179553).

Marks round the instruction carry its order and scope to the PTX. Where LLVM makes a loop of
compare-and-swap, that is right as it is. At 128 bits `seq_cst` aborts LLVM, so that is written out.
"""

from collections.abc import Iterator

from ...ir.asm import constraint
from ...ir.emitter import Emitter
from ...ir.instructions import Instruction, order_text
from ...ir.source import Edit
from ...ir.types import CLUSTER, GLOBAL, I32, SHARED, IntegerType
from ...ir.values import Value, integer, quote, zero
from ...ptx.body import Statement
from ...ptx.marks import mark, rewrite_marked
from .native_atomics import atom_words
from .subject import Repair, Subject, Workaround

_SCOPES = {"": "sys", "device": "gpu", "cluster": "cluster", "block": "cta"}
_ORDERS = {
    "monotonic": "relaxed",
    "acquire": "acquire",
    "release": "release",
    "acq_rel": "acq_rel",
    "seq_cst": "sc",
}
_SPACES: dict[int | None, str] = {GLOBAL: ".global", SHARED: ".shared", CLUSTER: ".shared::cluster"}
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
            if not atom_words(subject, access):
                continue
            marked = [order, scope, str(subject.target.sm)]
            if subject.is_portable:
                yield _as_asm(subject, access, marked)
            else:
                marks = [access.before(mark("atomic", *marked)), access.after(mark("atomic"))]
                yield Repair(access.opcode_span, marks)


def _as_asm(subject: Subject, access: Instruction, marked: list[str]) -> Repair:
    """Where the PTX cannot be changed, what would be one `atom` is written as asm."""
    emit, (pointer, value), operation = subject.emitter(), access.operands, access.flags[-1]
    bits = subject.layout.bits(value.type)
    words = atom_words(subject, access)
    if not words or bits == 128:  # LLVM gives the widest their order itself.
        return Repair(access.opcode_span)
    if bits < 32 and operation != "fadd":
        return subject.replace(access, emit, _in_its_word(subject, emit, access, marked))
    if operation == "sub":
        value = emit.binary("sub", zero(value.type), value)
    return subject.replace(access, emit, _atom(subject, emit, words, pointer, value, marked))


def _in_its_word(subject: Subject, emit: Emitter, access: Instruction, marked: list[str]) -> Value:
    (pointer, value), operation = access.operands, access.flags[-1]
    index = IntegerType(subject.layout.bits(pointer.type))
    word = emit.call(
        pointer.type, f"@llvm.ptrmask{pointer.type.suffix}{index.suffix}", pointer, integer(index, -4)
    )
    shift = emit.binary("shl", emit.binary("and", emit.cast("ptrtoint", pointer, I32), 3), 3)
    neutral = -1 if operation == "and" else 0  # What leaves the neighbours as they are.
    placed = emit.binary("shl", emit.resized(emit.binary("xor", value, neutral), I32), shift)
    old = _atom(subject, emit, f"{operation}.b32", word, emit.binary("xor", placed, neutral), marked)
    return emit.resized(emit.binary("lshr", old, shift), value.type)


def _atom(
    subject: Subject, emit: Emitter, words: str, pointer: Value, value: Value, marked: list[str]
) -> Value:
    text = _ordered(Statement(f"atom{_SPACES.get(pointer.type.space, '')}.{words}", " $0, [$1], $2"), marked)
    address, register = (constraint(one.type, subject.short_ptr) for one in (pointer, value))
    asm = f'asm sideeffect {quote(text or "")}, "={register},{address},{register},~{{memory}}"'
    return emit.call(value.type, asm, pointer, value)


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
