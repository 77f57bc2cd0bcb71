"""Compare and select."""

from typing import Any

from ...native.primitives import unsigned_shift
from ...numbers.formats import FORMATS, code_of
from ..decoding.lanewise import Lanewise, Operation, Spread, copied, exclusive_or, lanewise
from ..decoding.reader import TYPE_BITS, Decoder, Reader, sign_of
from ..decoding.steps import NOWHERE, ZERO, Operand, Virtual, constant_operand
from .bits import BITS, JOINERS, shifted_right
from .floats import FLOATS, FloatOp, scalar, value_of_operand
from .integers import INTEGERS, is_less

LESS = 1
EQUAL = 2
GREATER = 4
_UNORDERED = 8
ORDERED = {
    "lt": LESS,
    "eq": EQUAL,
    "gt": GREATER,
    "le": LESS | EQUAL,
    "ge": GREATER | EQUAL,
    "ne": LESS | GREATER,
}
"""Each test has a bit for each outcome that makes it true."""
_OF_INTEGERS = ORDERED | {"lo": LESS, "ls": LESS | EQUAL, "hi": GREATER, "hs": GREATER | EQUAL}
_OF_FLOATS = {
    **ORDERED,
    **{f"{name}u": outcomes | _UNORDERED for name, outcomes in ORDERED.items()},
    "num": LESS | EQUAL | GREATER,
    "nan": _UNORDERED,
}
_TYPES = *BITS, *INTEGERS, *FLOATS


class _IntegerTest(Lanewise):
    outcomes: int


class _FloatTest(FloatOp):
    outcomes: int


@lanewise(Spread.ORDER, is_hot=True)
def _integers_compared(op: _IntegerTest, a: int, b: int, c: int) -> int:
    return unsigned_shift(op.outcomes, 1 if a == b else 0 if is_less(op, a, b) else 2)


@lanewise(is_hot=True)
def _floats_compared(op: _FloatTest, a: int, b: int, c: int) -> int:
    x = value_of_operand(op, a)
    y = value_of_operand(op, b)
    return unsigned_shift(op.outcomes, 0 if x < y else 1 if x == y else 2 if x > y else 3)


@lanewise(Spread.BITWISE, is_hot=True)
def _selected(op: Lanewise, a: int, b: int, c: int) -> int:
    return a if c else b


def _test(type_: str, outcomes: int, flushes: bool) -> tuple[Operation, dict[str, Any]]:
    if type_ in FLOATS:
        return _floats_compared, {"outcomes": outcomes, "source": FORMATS[scalar(type_)], "flushes": flushes}
    spread = Spread.EQUALITY if outcomes in (EQUAL, LESS | GREATER) else Spread.ORDER
    return _integers_compared, {"outcomes": outcomes, "sign": sign_of(type_), "spread": spread}


class _Comparison:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.type = reader.need(*_TYPES)
        tests = _OF_FLOATS if self.type in FLOATS else _OF_INTEGERS
        self._operation, self._fields = _test(self.type, tests[reader.need(*tests)], reader.has("ftz"))
        self.joiner = JOINERS.get(reader.take(*JOINERS))
        reader.count(4 if self.joiner else 3)
        self._sources = reader.value(1, self.type), reader.value(2, self.type)

    def into(self, result: Virtual) -> None:
        self._reader.compute(self._operation, result, *self._sources, **self._fields)

    def truths(self) -> list[Virtual]:
        """Before the join: one for each element, from the lowest."""
        reader = self._reader
        elements: list[Any] = [self._sources]
        if self.type.endswith("x2"):
            elements.append(
                [reader.computed(shifted_right, 16, one, constant_operand(16)) for one in self._sources]
            )
        return [reader.computed(self._operation, 1, *sources, **self._fields) for sources in elements]

    def joined(self, truths: list[Virtual]) -> list[Virtual]:
        reader = self._reader
        if not self.joiner:
            return truths
        other = reader.value(3, "pred")
        return [reader.computed(self.joiner, 1, truth, other) for truth in truths]


def _set_predicate(reader: Reader) -> None:
    comparison = _Comparison(reader)
    first, second = reader.pair("pred")
    if second is NOWHERE and not comparison.joiner:
        comparison.into(first)
        return
    truths = comparison.truths()
    if len(truths) == 1:
        truths.append(reader.computed(exclusive_or, 1, truths[0], constant_operand(1)))
    lower, upper = comparison.joined(truths)
    reader.compute(copied, second, upper)
    reader.compute(copied, first, lower)


def _set(reader: Reader) -> None:
    type_ = reader.need(*_TYPES)
    comparison = _Comparison(reader)
    truths = comparison.joined(comparison.truths())
    width = TYPE_BITS[type_] // len(truths)
    true = constant_operand(code_of(FORMATS[scalar(type_)], 1.0) if type_ in FLOATS else (1 << width) - 1)
    elements: list[list[tuple[Operand, int, int]]] = [
        [(true, 0, 64), (ZERO, 0, 64), (truth, 0, 1)] for truth in truths
    ]
    reader.pack(_selected, reader.result(0, type_), width, elements)


def _select(reader: Reader) -> None:
    type_ = reader.need(*_TYPES)
    reader.simple(_selected, type_, type_, type_, "pred")


def _select_by_sign(reader: Reader) -> None:
    type_ = reader.need(*_TYPES)
    tested = reader.need("s32", "f32")
    reader.count(4)
    operation, fields = _test(tested, GREATER | EQUAL, reader.has("ftz"))
    truth: Operand = reader.computed(operation, 1, reader.value(3, tested), ZERO, **fields)
    reader.compute(_selected, reader.result(0, type_), reader.value(1, type_), reader.value(2, type_), truth)


DECODERS: dict[str, Decoder] = {"setp": _set_predicate, "set": _set, "selp": _select, "slct": _select_by_sign}
