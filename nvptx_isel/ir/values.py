"""What an instruction takes: names, constants and metadata."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ..regex import regex
from .source import Edit, Span
from .types import UNKNOWN_TYPE, ArrayType, StructType, Type, VectorType

Kind = Literal[
    "local",
    "global",
    "integer",
    "float",
    "zero",
    "undefined",
    "bytes",
    "aggregate",
    "splat",
    "expression",
    "metadata",
    "string",
    "other",
]

_BARE_NAME = regex(r"[-a-zA-Z$._][-\w$.]*", re.A)
_ESCAPE = regex(rb"\\(?:\\|([0-9a-fA-F]{2}))")


class Value(NamedTuple):
    """`str` gives it with its type, as an instruction lists it."""

    type: Type
    kind: Kind
    text: str
    """As LLVM 22 reads it. A name has one spelling, however it was quoted."""
    integer: int | None = None
    """An integer constant: signed, except that a true `i1` is 1."""
    bits: int | None = None
    """Of a float constant."""
    parts: "tuple[Value, ...]" = ()
    """The members of an aggregate, the one lane of a splat, or the operands of an expression."""
    made: "Operation | Node | None" = None
    """A constant expression, or metadata that is written in place."""

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    @property
    def string(self) -> str | None:
        """What a string of metadata says."""
        return unquote(self.text.removeprefix("!")) if self.kind == "string" else None

    def lanes(self) -> "list[Value] | None":
        """Each lane of a constant vector. A scalar constant is its one lane."""
        if self.kind in ("local", "expression") and self.type.lanes:
            return None
        if not self.type.lanes:
            return [self]
        if self.kind == "aggregate":
            return list(self.parts)
        if self.kind == "splat":
            return [self.parts[0]] * self.type.lanes
        lane = zero(self.type.scalar) if self.kind == "zero" else self._replace(type=self.type.scalar)
        return [lane] * self.type.lanes

    def globals(self) -> Iterator[str]:
        """The name of each function and variable that it holds."""
        waiting = [self]
        while waiting:
            value = waiting.pop()
            if value.kind == "global":
                yield value.text
            waiting += value.parts


class Operation(NamedTuple):
    """A constant expression. An `Instruction` has these fields too."""

    opcode: str
    flags: tuple[str, ...]
    type: Type
    operands: tuple[Value, ...]
    element: Type
    """What a `getelementptr` steps over."""


class Node:
    """A node of metadata. A tuple has the kind ""."""

    span: Span

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.items: list[Value] = []
        self.fields: dict[str, Value] = {}
        self.spans: dict[str, Span] = {}
        """Of each field, from its name to the end of its value."""

    def without(self, field: str) -> Edit:
        """The edit that removes a field, with the comma before it or after it."""
        spans, span = list(self.spans.values()), self.spans[field]
        position = spans.index(span)
        if position:
            return span._replace(start=spans[position - 1].end).replaced("")
        return span._replace(end=spans[1].start if len(spans) > 1 else span.end).replaced("")


UNKNOWN = Value(UNKNOWN_TYPE, "other", "")


def signed(number: int, bits: int) -> int:
    """Integers are held as signed, except that a true `i1` is 1."""
    if 0 <= number < 1 << bits - 1:
        return number
    number %= 1 << bits
    return number - (1 << bits) if bits > 1 and number >> bits - 1 else number


def integer(type_: Type, number: int) -> Value:
    """For a vector type, the number in every lane."""
    if type_.lanes:
        return splat(type_, integer(type_.scalar, number))
    number = signed(number, type_.bits)
    if type_.bits == 1:
        return Value(type_, "integer", "true" if number else "false", number)
    if type_.bits > 4096:  # Python refuses to print such a number in decimal.
        return Value(type_, "integer", f"u0x{number % (1 << type_.bits):X}", number)
    return Value(type_, "integer", str(number), number)


def zero(type_: Type) -> Value:
    if type_.lanes or not type_.bits:
        return Value(type_, "zero", "zeroinitializer")
    return integer(type_, 0) if type_.integer_bits else Value(type_, "float", "zeroinitializer", None, 0)


def poison(type_: Type) -> Value:
    return Value(type_, "undefined", "poison")


def splat(type_: Type, lane: Value) -> Value:
    """A value in every lane of a vector. For a scalar type, the value."""
    return Value(type_, "splat", f"splat ({lane})", parts=(lane,)) if type_.lanes else lane


def aggregate(type_: Type, members: Sequence[Value], body: Type | None = None) -> Value:
    """`body` is what a named type stands for."""
    shape, inside = body or type_, ", ".join(map(str, members))
    if isinstance(shape, ArrayType):
        text = f"[{inside}]"
    elif isinstance(shape, VectorType):
        text = f"<{inside}>"
    else:
        text = f"<{{ {inside} }}>" if isinstance(shape, StructType) and shape.is_packed else f"{{ {inside} }}"
    return Value(type_, "aggregate", text, parts=tuple(members))


def quote(text: str) -> str:
    """A string of the IR that holds `text`."""
    data = text.encode("utf-8", "surrogateescape")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data) + '"'


def string_bytes(token: str) -> bytes:
    """What a string in quotes holds."""
    data = token[1:-1].encode("utf-8", "surrogateescape")
    return _ESCAPE.sub(lambda escape: bytes([int(escape[1] or b"5C", 16)]), data)


def unquote(token: str) -> str:
    return string_bytes(token).decode("utf-8", "surrogateescape") if "\\" in token else token[1:-1]


def spelled_name(sigil: str, name: str) -> str:
    """A name after its `%` or `@`, in quotes only if it needs them."""
    return sigil + (name if _BARE_NAME.fullmatch(name) else quote(name))


def name_of(token: str) -> str:
    """The one spelling of a name."""
    return spelled_name(token[0], unquote(token[1:])) if token[-1] == '"' else token


def bare_name(spelled: str) -> str:
    """Without its sigil, quotes and escapes."""
    return unquote(spelled[1:]) if spelled.endswith('"') else spelled[1:]
