"""Compare and select."""

from collections.abc import Callable

import numpy as np

from ..base.arrays import Array
from ..machine.group import Group
from .bits import BITS
from .floats import FLOATS, packed, unpacked
from .integers import INTEGERS
from .names import SINK
from .operands import DTYPES, put
from .reader import Decoder, Reader

Test = Callable[[Array, Array], Array]
_ORDERED: dict[str, Test] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_OF_INTEGERS = _ORDERED | {"lo": np.less, "ls": np.less_equal, "hi": np.greater, "hs": np.greater_equal}
_OF_FLOATS: dict[str, Test] = _ORDERED | {
    "ne": lambda a, b: (a < b) | (a > b),
    "equ": lambda a, b: ~((a < b) | (a > b)),
    "neu": np.not_equal,
    "ltu": lambda a, b: ~(a >= b),
    "leu": lambda a, b: ~(a > b),
    "gtu": lambda a, b: ~(a <= b),
    "geu": lambda a, b: ~(a < b),
    "num": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
    "nan": lambda a, b: np.isnan(a) | np.isnan(b),
}
_JOINERS: dict[str, Test] = {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor}
_TYPES = *BITS, *INTEGERS, *FLOATS


def _comparison(reader: Reader) -> tuple[Callable[[Group], Array], Callable[[Group, Array], Array]]:
    """The test, and what joins a result with the optional predicate."""
    type_, is_flushed, joiner = reader.need(*_TYPES), reader.has("ftz"), _JOINERS.get(reader.take(*_JOINERS))
    tests = _OF_FLOATS if type_ in FLOATS else _OF_INTEGERS
    test, a, b = tests[reader.need(*tests)], reader.value(1, type_), reader.value(2, type_)
    reader.count(4 if joiner else 3)
    other = joiner and reader.value(3, "pred")

    def compare(group: Group) -> Array:
        if type_ in FLOATS:
            return test(unpacked(type_, a(group), is_flushed), unpacked(type_, b(group), is_flushed))
        return test(a(group), b(group))

    def join(group: Group, truth: Array) -> Array:
        return joiner(truth.T, other(group)).T if joiner and other else truth

    return compare, join


def _set_predicate(reader: Reader) -> None:
    (compare, join), (first, second) = _comparison(reader), reader.pair("pred")
    has_second = second.number != SINK.number

    def run(group: Group) -> None:
        truth = compare(group)
        if truth.ndim == 2:
            one, other = join(group, truth).T
        else:
            one, other = join(group, truth), join(group, ~truth) if has_second else truth
        group.regs[second.number] = other
        group.regs[first.number] = one

    reader.emit(run, is_pure=True)


def _set(reader: Reader) -> None:
    type_ = reader.need(*_TYPES)
    (compare, join), result = _comparison(reader), reader.result(0, type_)

    def run(group: Group) -> None:
        truth = join(group, compare(group))
        if type_ in FLOATS:
            put(group, result, packed(type_, truth.astype(np.float32)))
        else:
            ones = -truth.astype(np.int16 if truth.ndim == 2 else DTYPES[type_])
            put(group, result, ones.view(DTYPES[type_]).reshape(-1))

    reader.emit(run, is_pure=True)


def _chosen(a: Array, b: Array, is_first: Array) -> Array:
    if len(is_first) == 1:
        return a if is_first[0] else b
    return np.where(is_first, a, b)


def _select(reader: Reader) -> None:
    type_ = reader.need(*_TYPES)
    reader.simple(_chosen, type_, type_, type_, "pred")


def _select_by_sign(reader: Reader) -> None:
    type_, tested, is_flushed = reader.need(*_TYPES), reader.need("s32", "f32"), reader.has("ftz")

    def select(a: Array, b: Array, c: Array) -> Array:
        return _chosen(a, b, (c if tested == "s32" else unpacked(tested, c, is_flushed)) >= 0)

    reader.simple(select, type_, type_, type_, tested)


DECODERS: dict[str, Decoder] = {"setp": _set_predicate, "set": _set, "selp": _select, "slct": _select_by_sign}
