"""Read one statement for its decoder. A word that no decoder takes makes the instruction unsupported."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from ....ptx.constants import based, constant, float_literal
from ....ptx.operands import Operand as Item
from ...base.addresses import LOCAL_WINDOW, SHARED_WINDOW, Space
from ...base.faults import Site, malformed, unsupported
from ...checks.accesses import AccessKind, DataFlow
from ...machine.code import Polls
from ...numbers.formats import FORMATS, code_of
from .lanewise import Operation, added, copied, exclusive_or, run_lane_by_lane, run_lanewise, run_packed
from .names import Found, Linker, Names
from .special import CLOCKS, OF_THE_LAUNCH, UNIFORM, VARYING, Source, read_special
from .steps import NOWHERE, ZERO, Operand, Place, Record, Step, Variable, Virtual, constant_operand

Decoder = Callable[["Reader"], None]
Part = tuple[Operand, int, int]
"""Some bits of an operand: the first, and how many."""

_WIDTHS = {
    1: "pred",
    8: "e2m1x2 e4m3 e5m2",
    16: "f16 bf16 e4m3x2 e5m2x2 e2m3x2 e3m2x2 ue8m0x2 ue5m3x2 s2f6x2 e2m1x4",
    32: "f32 tf32 f16x2 bf16x2 u16x2 s16x2 e4m3x4 e5m2x4 e2m3x4 e3m2x4",
    64: "f64 f32x2",
}
TYPE_BITS = {
    **{f"{kind}{bits}": bits for kind in "bus" for bits in (8, 16, 32, 64)},
    **{name: bits for bits, names in _WIDTHS.items() for name in names.split()},
}
_SPACES = {
    "global": Space.GLOBAL,
    "const": Space.CONST,
    "local": Space.LOCAL,
    "shared": Space.SHARED_CTA,
    "shared::cta": Space.SHARED_CTA,
    "shared::cluster": Space.SHARED_CLUSTER,
    "param": Space.PARAM,
    "param::entry": Space.PARAM,
    "param::func": Space.PARAM,
}
SHARED = Space.SHARED_CTA, Space.SHARED_CLUSTER
ALL_SPACES = Space.GLOBAL, Space.CONST, Space.PARAM, Space.LOCAL, *SHARED
WINDOWS = {Space.LOCAL: LOCAL_WINDOW, Space.SHARED_CTA: SHARED_WINDOW, Space.SHARED_CLUSTER: SHARED_WINDOW}
_TRAITS = "is_pure", "crosses_lanes", "polls", "is_strong", "targets", "continues", "variable"


def sign_of(type_: str) -> int:
    """The mask of the sign bit of a signed integer, or 0."""
    return 1 << TYPE_BITS[type_] - 1 if type_[0] == "s" else 0


@lru_cache(maxsize=4096)
def literal(text: str, type_: str) -> int | None:
    """Its bits."""
    bits = TYPE_BITS[type_]
    mask = (1 << bits) - 1
    real = float_literal(text)
    if real and 8 * real.size == bits:
        return real.bits
    if real and (type_ in FORMATS or bits >= 32):
        return code_of(FORMATS[type_ if type_ in FORMATS else f"f{bits}"], real.value) & mask
    number = constant(text)
    if number is not None and type_ in ("f32", "f64"):
        return code_of(FORMATS[type_], float(number)) & mask
    if number is not None and type_ == "pred":
        return int(number != 0)
    return None if number is None else number & mask


def _data_flow(kind: AccessKind, linker: Linker, site: Site) -> tuple[AccessKind, DataFlow]:
    return kind, linker.data_flow(site)


class Reader:
    def __init__(self, site: Site, names: Names, key: str) -> None:
        self.site = site
        self.names = names
        self.key = key
        """The first words of the opcode, which chose the decoder."""
        self.words = site.opcode.split(".")[key.count(".") + 1 :]
        self.items = site.statement.operands.items
        self._steps: list[Step] = []

    # The words of the opcode.

    def take(self, *choices: str) -> str:
        """The first word that is one of these, or nothing."""
        for word in self.words:
            if word in choices:
                self.words.remove(word)
                return word
        return ""

    def has(self, *choices: str) -> bool:
        return bool(self.take(*choices))

    def need(self, *choices: str) -> str:
        word = self.take(*choices)
        if not word:
            raise unsupported(f"this form of {self.key}")
        return word

    def need_all(self, *words: str) -> None:
        for word in words:
            self.need(word)

    def skip(self, *starts: str) -> None:
        """Hints, which change no result."""
        self.words = [word for word in self.words if not word.startswith(starts)]

    def skip_cache_hints(self) -> int:
        """Gives how many operands they have."""
        count = int("L2::cache_hint" in self.words)
        self.skip("L1::", "L2::")
        return count

    def space(self, *allowed: Space) -> Space:
        for word in self.words:
            if _SPACES.get(word) in allowed:
                self.words.remove(word)
                return _SPACES[word]
        return Space.GENERIC

    # The operands.

    def count(self, *allowed: int) -> int:
        if len(self.items) not in allowed:
            raise malformed(f"{self.key} does not take {len(self.items)} operands here")
        return len(self.items)

    def item(self, position: int) -> Item:
        if position >= len(self.items) or not self.items[position].values:
            raise malformed(f"operand {position + 1} is missing")
        return self.items[position]

    def text(self, position: int) -> str:
        item = self.item(position)
        if len(item.values) > 1 or item.kind == "[":
            raise malformed(f"operand {position + 1} must be one value")
        return item.values[0]

    def find(self, text: str) -> Found:
        return self.names.find(self.site.statement.scope, text)

    def number(self, position: int) -> int:
        number = constant(self.text(position))
        if number is None:
            raise malformed(f"operand {position + 1} must be a constant")
        return number

    def condition(self, position: int) -> Operand:
        """A predicate, or an integer that stands for one."""
        return self.value(position, "pred" if self.is_predicate(position) else "u32")

    def is_predicate(self, position: int) -> bool:
        found = self.find(self.text(position).removeprefix("!"))
        return isinstance(found, list) and found[0].bits == 1

    def value(self, position: int, type_: str) -> Operand:
        return self.source(self.text(position), type_)

    def values(self, position: int, type_: str, count: int | None = None) -> list[Operand]:
        """Of a vector. Two of `b64` stand for a `b128`."""
        operands: list[Operand] = []
        for text in self.item(position).values:
            found = self.find(text)
            operands += (
                [_fitting(one, type_) for one in found]
                if isinstance(found, list)
                else [self.source(text, type_)]
            )
        self._check_count(position, len(operands), count)
        return operands

    def _check_count(self, position: int, count: int, wanted: int | None) -> None:
        if wanted not in (None, count) or self.item(position).kind == "[":
            raise malformed(f"operand {position + 1} must have {wanted or 'only'} values")

    def source(self, text: str, type_: str) -> Operand:
        number = literal(text, type_) if text[0] in "-0123456789" else None
        if number is not None:
            return constant_operand(number)
        found = self.find(text)
        if isinstance(found, list):
            return _fitting(found[0], type_)
        bits = TYPE_BITS[type_]
        if text.startswith("!") and type_ == "pred":
            return self.computed(
                exclusive_or, 1, self.source(text[1:].lstrip("!") or "!", type_), constant_operand(1)
            )
        if text in VARYING:
            return self._in_prologue(text, text, bits, *VARYING[text])
        if text in UNIFORM or text in OF_THE_LAUNCH:
            return self._in_prologue(text, text, bits, Source.UNIFORM, self.names.linker.uniform(text))
        if text in CLOCKS:
            time = Virtual(text, bits, is_temporary=True)
            self.emit(
                read_special,
                polls=Polls.CLOCK,
                result=time,
                source=Source.CLOCK,
                axis=CLOCKS[text],
                mask=time.mask,
            )
            return time
        number = literal(text, type_)
        if number is not None:
            return constant_operand(number)
        name, offset = based(text) or (text, 0)
        found = self.find(name)
        if isinstance(found, list):  # ptxas takes `%r1+4` as a value too.
            return self.computed(added, bits, _fitting(found[0], type_), constant_operand(offset))
        if not found:
            raise unsupported(f"the operand {text}")
        return self.address_of(found, offset, bits)

    def _in_prologue(
        self,
        key: object,
        name: str,
        bits: int,
        source: Source,
        axis: int,
        offset: int = 0,
        variable: Variable | None = None,
    ) -> Virtual:
        def step(result: Virtual) -> Step:
            fields = {"result": result, "source": source, "axis": axis, "offset": offset, "mask": result.mask}
            return Step(self.site, read_special, fields, is_pure=True, variable=variable)

        return self.names.derived(key, name, bits, step)

    def address_of(self, variable: Variable, offset: int, bits: int) -> Virtual:
        """In the variable's own space."""
        key = variable.space, variable.offset, variable.name, offset
        if variable.space == Space.SHARED_CTA:
            source, axis, start = Source.SHARED_BASE, 0, variable.offset
        elif variable.space == Space.LOCAL:
            source, axis, start = Source.LOCAL_BASE, 0, variable.offset
        else:
            source, axis, start = Source.UNIFORM, self.names.linker.uniform(variable), 0
        return self._in_prologue(key, variable.name, bits, source, axis, start + offset, variable)

    def result(self, position: int, type_: str) -> Virtual:
        return self.results(position, type_, 1)[0]

    def results(self, position: int, type_: str, count: int | None = None) -> list[Virtual]:
        registers = [one for text in self.item(position).values for one in self.targets(text, type_)]
        self._check_count(position, len(registers), count)
        return registers

    def pair(self, type_: str) -> tuple[Virtual, Virtual]:
        """The first operand, where it may be `d|p`."""
        first, second = (*self.item(0).values, "_")[:2]
        return self.targets(first, type_)[0], self.targets(second, "pred")[0]

    def targets(self, text: str, type_: str) -> list[Virtual]:
        if text == "_":
            return [NOWHERE]
        found = self.find(text)
        if not isinstance(found, list):
            raise malformed(f"{text} is not a register")
        return [_fitting(register, type_) for register in found]

    def address(self, position: int, space: Space, is_written: bool = False) -> Place:
        item = self.item(position)
        if item.kind != "[" or len(item.values) != 1:
            raise malformed(f"operand {position + 1} must be an address")
        return self.address_in(item.values[0], space, is_written)

    def address_in(self, text: str, space: Space, is_written: bool = False) -> Place:
        name, offset = based(text) or (text, 0)
        found = self.find(name) if name else None
        is_written &= space in (Space.GENERIC, Space.GLOBAL)
        if isinstance(found, list):
            return Place(space, found[0], offset, is_written=is_written)
        if not name:
            return Place(space, ZERO, offset, is_written=is_written)
        if not found:
            raise unsupported(f"the address {text}")
        offset += WINDOWS.get(found.space, 0) if space == Space.GENERIC else 0
        if found.space == Space.LOCAL:
            return Place(space, ZERO, found.offset + offset, found, is_in_frame=True)
        if found.space == Space.PARAM:
            return Place(space, ZERO, found.offset + offset, found, is_written=is_written)
        return Place(space, self.address_of(found, 0, 64), offset, found, is_written=is_written)

    # What is emitted.

    def kind(self, **fields: Any) -> AccessKind:
        """How the instruction accesses memory."""
        kind = AccessKind(site=self.site, **fields)
        kind.find_data_flow = partial(_data_flow, kind, self.names.linker, self.site)
        return kind

    def emit(self, handler: object, **fields: Any) -> Step:
        """The keywords are the traits of the `Step`, and the fields of the handler's operation."""
        traits = {name: fields.pop(name) for name in _TRAITS if name in fields}
        self._steps.append(Step(self.site, handler, fields, **traits))
        return self._steps[-1]

    def compute(self, operation: Operation, result: Virtual, *sources: Operand, **fields: Any) -> Step:
        """A lanewise operation."""
        a, b, c = (*sources, ZERO, ZERO)[:3]
        fields = {**_fields_of(operation, result.mask), **fields, "result": result, "a": a, "b": b, "c": c}
        run = run_lanewise if operation.is_hot else run_lane_by_lane
        self._steps.append(Step(self.site, (run, operation.kind), fields, is_pure=True))
        return self._steps[-1]

    def computed(self, operation: Operation, width: int, *sources: Operand, **fields: Any) -> Virtual:
        """The same, into a new register."""
        result = Virtual("a value", width, is_temporary=True)
        self.compute(operation, result, *sources, **fields)
        return result

    def simple(self, operation: Operation, result_type: str, *types: str, **fields: Any) -> None:
        """A lanewise instruction with its operands in order. The first gives `bits` and `sign`."""
        self.count(1 + len(types))
        sources = [self.value(position, type_) for position, type_ in enumerate(types, 1)]
        fields = {"bits": TYPE_BITS[types[0]], "sign": sign_of(types[0]), **fields}
        self.compute(operation, self.result(0, result_type), *sources, **fields)

    def pack(
        self,
        operation: Operation,
        result: Virtual,
        width: int,
        elements: Sequence[Sequence[Part]],
        **fields: Any,
    ) -> None:
        """A lanewise operation for each element of the result, from the lowest."""
        parts: list[Operand | int] = []
        for sources in elements:
            for operand, first, bits in [*sources, (ZERO, 0, 64), (ZERO, 0, 64)][:3]:
                is_whole = not first and bits >= (
                    operand.bits if isinstance(operand, Virtual) else operand.value.bit_length()
                )
                parts += [operand, first, -1 if is_whole else (1 << bits) - 1]
        element = Record(operation.kind, {**_fields_of(operation, (1 << width) - 1), **fields})
        self.emit(
            run_packed,
            is_pure=True,
            result=result,
            element=element,
            count=len(elements),
            width=width,
            parts=parts,
        )

    def by_halves(self, operation: Operation, type_: str, count: int, **fields: Any) -> None:
        """An instruction on pairs, with some operands of the result's type."""
        self.count(1 + count)
        half = TYPE_BITS[type_] // 2
        sources = [self.value(position, type_) for position in range(1, 1 + count)]
        elements = [[(source, first, half) for source in sources] for first in (0, half)]
        self.pack(operation, self.result(0, type_), half, elements, **fields)

    def steps(self) -> list[Step]:
        """All that was emitted, under the statement's guard."""
        statement = self.site.statement
        if not self._steps:
            self.compute(copied, NOWHERE, ZERO)
        if statement.guard:
            found = self.find(statement.guard)
            if not isinstance(found, list) or found[0].bits != 1:
                raise malformed(f"{statement.guard} is not a predicate")
            self._guard(found[0], statement.is_negated)
        self._steps[0].is_first = True
        return self._steps

    def _guard(self, guard: Virtual, is_negated: bool) -> None:
        guarded = list(self._steps)
        if any(guard in step.writes for step in guarded[:-1]):
            guard = self.computed(copied, 1, guard)
            self._steps.insert(0, self._steps.pop())
        for step in guarded:
            step.guard = guard
            step.is_negated = is_negated


def _fields_of(operation: Operation, mask: int) -> dict[str, Any]:
    return {"loop": operation.loop, "spread": operation.spread, "opaque": operation.opaque, "mask": mask}


def _fitting(register: Virtual, type_: str) -> Virtual:
    if register.bits < TYPE_BITS[type_] or (register.bits == 1) != (type_ == "pred"):
        raise malformed(f"{register.name} cannot hold a value of type .{type_}")
    return register
