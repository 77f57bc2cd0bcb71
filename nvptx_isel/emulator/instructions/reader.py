"""Read one statement for its decoder. A word that no decoder takes makes the instruction unsupported."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ...ptx.constants import based, constant, float_literal
from ...ptx.operands import Operand
from ..base.arrays import UNSIGNED, Array
from ..base.faults import Fault, Site, unsupported
from ..machine.code import LOCAL_WINDOW, RANK_SHIFT, SHARED_WINDOW, Op, Pointer, Register, Variable
from ..machine.group import Group
from ..numbers.formats import FORMATS, encode
from .names import CARRY, SINK, Names
from .operands import DTYPES, Address, Source, fitted, put
from .special import CLOCKS, SPECIAL, rank

Decoder = Callable[["Reader"], None]
_SPACES = {
    "global": "global",
    "const": "const",
    "local": "local",
    "shared": "shared::cta",
    "shared::cta": "shared::cta",
    "shared::cluster": "shared::cluster",
    "param": "param",
    "param::entry": "param",
    "param::func": "param",
}
_WINDOWS = {"shared": SHARED_WINDOW, "local": LOCAL_WINDOW}


def malformed(complaint: str) -> Fault:
    return Fault("run-unsupported", f"the emulator cannot read this instruction: {complaint}")


class Reader:
    def __init__(self, site: Site, names: Names, key: str) -> None:
        self.site = site
        self.names = names
        self.key = key
        """The first words of the opcode, which chose the decoder."""
        self.words = site.opcode.split(".")[key.count(".") + 1 :]
        self.items = site.statement.operands.items
        self.ops: list[Op] = []
        self._reads: list[int] = []
        self._steering: set[int] = set()
        self._writes: list[int] = []
        self._inputs: list[Register | Variable | None] = []
        self._pointers: list[Pointer] = []
        self._polls = ""

    # The words of the opcode.

    def take(self, *choices: str) -> str:
        """The first word that is one of these, or nothing."""
        word = next((word for word in self.words if word in choices), "")
        if word:
            self.words.remove(word)
        return word

    def has(self, *choices: str) -> bool:
        return bool(self.take(*choices))

    def need(self, *choices: str) -> str:
        word = self.take(*choices)
        if not word:
            raise unsupported(f"this form of {self.key}")
        return word

    def skip(self, *starts: str) -> None:
        """Hints, which change no result."""
        self.words = [word for word in self.words if not word.startswith(starts)]

    def space(self, *allowed: str) -> str:
        return _SPACES.get(
            self.take(*(word for word, space in _SPACES.items() if space in allowed)), "generic"
        )

    # The operands.

    def count(self, *allowed: int) -> int:
        if len(self.items) not in allowed:
            raise malformed(f"{self.key} does not take {len(self.items)} operands here")
        return len(self.items)

    def item(self, position: int) -> Operand:
        if position >= len(self.items) or not self.items[position].values:
            raise malformed(f"operand {position + 1} is missing")
        return self.items[position]

    def text(self, position: int) -> str:
        item = self.item(position)
        if len(item.values) > 1 or item.kind == "[":
            raise malformed(f"operand {position + 1} must be one value")
        return item.values[0]

    def find(self, text: str) -> list[Register] | Variable | None:
        return self.names.find(self.site.statement.scope, text)

    def number(self, position: int) -> int:
        number = constant(self.text(position))
        if number is None:
            raise malformed(f"operand {position + 1} must be a constant")
        return number

    def is_predicate(self, position: int) -> bool:
        found = self.find(self.text(position).removeprefix("!"))
        return isinstance(found, list) and found[0].dtype == np.bool_

    def value(self, position: int, type_: str, is_data: bool = False) -> Source:
        return self.source(self.text(position), type_, is_data)

    def values(
        self, position: int, type_: str, count: int | None = None, is_data: bool = True
    ) -> list[Source]:
        """Of a vector. Two of `b64` stand for a `b128`."""
        sources = []
        for text in self.item(position).values:
            found = self.find(text)
            if isinstance(found, list):
                sources += [self.register(one, type_, is_data) for one in found]
            else:
                sources.append(self.source(text, type_, is_data))
        self._check_count(position, len(sources), count)
        return sources

    def _check_count(self, position: int, count: int, wanted: int | None) -> None:
        if wanted not in (None, count) or self.item(position).kind == "[":
            raise malformed(f"operand {position + 1} must have {wanted or 'only'} values")

    def source(self, text: str, type_: str, is_data: bool = False) -> Source:
        dtype = DTYPES[type_]
        if text.startswith("!") and type_ == "pred":
            plain = self.source(text[1:].lstrip("!"), type_, is_data)
            return lambda group: ~plain(group)
        found = self.find(text)
        if isinstance(found, list):
            return self.register(found[0], type_, is_data)
        if text in SPECIAL:
            self._inputs.append(None)
            read = SPECIAL[text]
            return lambda group: np.atleast_1d(read(group)).astype(dtype)
        if text in CLOCKS:
            self._polls = "clock"
            return lambda group: np.array([group.wave.launch.steps >> CLOCKS[text]]).astype(dtype)
        value = literal(text, type_)
        if value is not None:
            self._inputs.append(None)
            return lambda group: value
        name, offset = based(text) or (text, 0)
        found = self.find(name)
        if isinstance(found, list):  # ptxas takes `%r1+4` as a value too.
            base = self.register(found[0], type_, is_data)
            return lambda group: base(group) + np.array([offset % (1 << 64)], np.uint64).astype(dtype)
        if not found:
            raise unsupported(f"the operand {text}")
        self._inputs.append(found)
        address = _address_of(found, offset)
        return lambda group: address(group).astype(dtype)

    def register(self, register: Register, type_: str, is_data: bool = False) -> Source:
        dtype, number = DTYPES[type_], register.number
        _check_fit(register, type_)
        self._inputs.append(register)
        self._reads.append(number)
        if not is_data:
            self._steering.add(number)
        if register.dtype == dtype:
            return lambda group: group.regs[number]
        return lambda group: fitted(group.regs[number], dtype)

    def result(self, position: int, type_: str) -> Register:
        return self.results(position, type_, 1)[0]

    def results(self, position: int, type_: str, count: int | None = None) -> list[Register]:
        registers = [one for text in self.item(position).values for one in self.targets(text, type_)]
        self._check_count(position, len(registers), count)
        return registers

    def pair(self, type_: str) -> tuple[Register, Register]:
        """The first operand, where it may be `d|p`."""
        first, second = (*self.item(0).values, "_")[:2]
        return self.targets(first, type_)[0], self.targets(second, "pred")[0]

    def targets(self, text: str, type_: str) -> list[Register]:
        found = [SINK._replace(dtype=DTYPES[type_])] if text == "_" else self.find(text)
        if not isinstance(found, list):
            raise malformed(f"{text} is not a register")
        for register in found:
            _check_fit(register, type_ if text != "_" else None)
            self._writes.append(register.number)
        return found

    def carry_out(self) -> Register:
        self._writes.append(CARRY.number)
        return CARRY

    def address(self, position: int, space: str, is_written: bool = False) -> Address:
        item = self.item(position)
        if item.kind != "[" or len(item.values) != 1:
            raise malformed(f"operand {position + 1} must be an address")
        return self.address_in(item.values[0], space, is_written)

    def address_in(self, text: str, space: str, is_written: bool = False) -> Address:
        name, offset = based(text) or (text, 0)
        found = self.find(name) if name else None
        offset = (offset + (1 << 63)) % (1 << 64) - (1 << 63)
        is_written &= space in ("generic", "global")
        pointer = Pointer(found[0] if isinstance(found, list) else found, is_written)
        self._pointers.append(pointer)
        if isinstance(found, list):
            return Address(space, self.register(found[0], f"u{8 * found[0].dtype.itemsize}"), offset, pointer)
        if not name:
            return Address(space, lambda group: np.zeros(1, np.int64), offset, pointer)
        if not found:
            raise unsupported(f"the address {text}")
        self._inputs.append(found)
        window = _WINDOWS.get(found.space, 0) if space == "generic" else 0
        return Address(space, _address_of(found, window), offset, pointer)

    # What is emitted.

    def emit(self, run: Callable[[Group], None], **traits: Any) -> Op:
        """It reads and writes the operands that were asked for since the last."""
        statement, guard = self.site.statement, None
        if statement.guard:
            found = self.find(statement.guard)
            if not isinstance(found, list) or found[0].dtype != np.bool_:
                raise malformed(f"{statement.guard} is not a predicate")
            guard = found[0].number
        if self._polls:
            traits |= {"polls": self._polls, "is_pure": False}
        op = Op(
            self.site,
            run,
            tuple(dict.fromkeys(self._reads)),
            tuple(dict.fromkeys(self._writes)),
            guard,
            statement.is_negated,
            carried=frozenset(self._reads) - self._steering,
            inputs=tuple(self._inputs),
            pointers=tuple(self._pointers),
            **traits,
        )
        self.ops.append(op)
        self._reads, self._writes, self._steering, self._inputs, self._pointers = [], [], set(), [], []
        return op

    def compute(self, function: Callable[..., Array], result: Register, sources: Iterable[Source]) -> None:
        """An instruction with one result that depends on its sources alone."""
        inputs = tuple(sources)

        def run(group: Group) -> None:
            put(group, result, function(*[source(group) for source in inputs]))

        self.emit(run, is_pure=True)

    def simple(self, function: Callable[..., Array], result_type: str, *types: str) -> None:
        """The same, with its operands in order."""
        self.count(1 + len(types))
        sources = [self.value(position, type_) for position, type_ in enumerate(types, 1)]
        self.compute(function, self.result(0, result_type), sources)


def nothing(group: Group) -> None:
    """Runs an instruction that has no effect on the results, such as a hint to a cache."""


def _check_fit(register: Register, type_: str | None) -> None:
    if type_ and (
        register.dtype.itemsize < DTYPES[type_].itemsize or (register.dtype == np.bool_) != (type_ == "pred")
    ):
        raise malformed(f"{register.name} cannot hold a value of type .{type_}")


def literal(text: str, type_: str) -> Array | None:
    dtype, number, real = DTYPES[type_], constant(text), float_literal(text)
    if real and real.size == dtype.itemsize:
        return np.array([real.bits], UNSIGNED[real.size]).view(dtype)
    if real and (type_ in FORMATS or dtype.itemsize >= 4):
        return encode(type_ if type_ in FORMATS else f"f{8 * dtype.itemsize}", np.array([real.value])).view(
            dtype
        )
    if number is not None and type_ in ("f32", "f64"):
        return encode(type_, np.array([float(number)]))
    return None if number is None else np.array([number % (1 << 64)], np.uint64).astype(dtype)


def _address_of(variable: Variable, more: int) -> Source:
    """In the variable's own space."""
    address = np.array([(variable.offset + more) % (1 << 64)], np.uint64).view(np.int64)
    if variable.space == "shared":
        return lambda group: address + (rank(group) << RANK_SHIFT)
    if variable.space == "local":
        return lambda group: address + group.base
    return lambda group: address
