"""A large load that is only stored becomes a forward copy of bytes, at the store (llvm-project 201177)."""

from collections.abc import Iterator

from ...ir.entities import Function
from ...ir.instructions import Instruction
from ...ir.source import Edit
from ...ir.values import Value
from .subject import Repair, Subject, Workaround

_COPIED_FROM = 128
_FITS_REGISTERS = 1024


def find(subject: Subject) -> Iterator[Repair]:
    for function, load in subject.module.instructions("load"):
        size = subject.layout.size(load.type)
        users = function.body.users(load.name) if size >= _COPIED_FROM else []
        stores = [user for user in users if user.opcode == "store"]  # LLVM may find the other uses dead.
        if size > _FITS_REGISTERS and len(stores) == 1:
            yield Repair(load.opcode_span, list(_through_the_stack(subject, function, load, stores[0])))
        elif stores:
            yield Repair(load.opcode_span, [load.after(f"call void (...) @llvm.fake.use({load.result})")])


def _through_the_stack(
    subject: Subject, function: Function, load: Instruction, store: Instruction
) -> Iterator[Edit]:
    """Two copies, neither of which overlaps. The slot is volatile so that it stays."""
    slot, value = subject.names.new(), Value(load.type, "local", subject.names.new())
    yield function.body.at_entry(f"{slot} = alloca {load.type}")
    yield load.after(f"store volatile {load.result}, ptr {slot}")
    yield store.before(f"{value.text} = load volatile {load.type}, ptr {slot}")
    yield store.with_operand(0, value)


WORKAROUND = Workaround(find)
