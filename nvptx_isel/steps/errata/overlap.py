"""A large load that is only stored becomes a forward copy of bytes, at the store (llvm-project 201177)."""

from collections.abc import Iterator

from ...ir.instructions import Instruction
from ...ir.source import Edit
from ...ir.syntax import plain_name
from .common import Repair, Subject, Workaround
from .parameters import at_entry

_COPIED_FROM = 128
_FITS_REGISTERS = 1024
_MAY_BE_LARGE = r"\s+(?:volatile\s+)?(?:[\[{%]|<\s*(?:\{|\d\d|[48]\s+x\s+i\d\d\d)|i\d{4})"


def find(subject: Subject) -> Iterator[Repair]:
    def size(type_: str) -> int:
        shape = subject.layout.shape(type_)
        return shape.size if shape else 0

    loads = {
        (load.function, plain_name(load.name)): load
        for load in subject.instructions("load", _MAY_BE_LARGE)
        if load.name and size(load.expression.type) >= _COPIED_FROM
    }
    stores: dict[Instruction, list[Instruction]] = {}
    for store in subject.instructions("store", _MAY_BE_LARGE) if loads else ():
        if load := loads.get((store.function, plain_name(store.expression.operands[0][1]))):
            stores.setdefault(load, []).append(store)
    for load, users in stores.items():
        type_ = load.expression.type
        if size(type_) > _FITS_REGISTERS and len(users) == 1:
            yield Repair(load.at, list(_through_the_stack(subject, load, users[0])))
        else:
            yield Repair(load.at, [load.after(f"call void (...) @llvm.fake.use({type_} {load.name})")])


def _through_the_stack(subject: Subject, load: Instruction, store: Instruction) -> Iterator[Edit]:
    """Two copies, neither of which overlaps. The slot is volatile so that it stays."""
    type_, slot, value = load.expression.type, subject.name(), subject.name()
    yield at_entry(subject, load.function, f"{slot} = alloca {type_}")
    yield load.after(f"store volatile {type_} {load.name}, ptr {slot}")
    yield store.before(f"{value} = load volatile {type_}, ptr {slot}")
    yield store.with_operand(0, value)


WORKAROUND = Workaround(find)
