"""An instruction, where its parts stand, and the edits that put others round it or in its place."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .source import Edit, Source, Span
from .types import UNKNOWN_TYPE, VOID, Type
from .values import Value, quote

FAST_MATH = "fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"


class Attribute(NamedTuple):
    """Of a function, a call or a group. A string attribute's name keeps its quotes, and a group's its `#`."""

    name: str
    value: str
    span: Span


class Argument(NamedTuple):
    """An item in the brackets of a call or a function. A module repeats few, so it knows no position."""

    value: Value
    attributes: Mapping[str, str]
    """`byval` and its like have a `Type`."""
    type_start: int
    type_end: int
    value_start: int
    end: int
    """These count from the bracket or the comma before it."""
    room: int
    """The distance to the next comma or bracket."""

    @property
    def align(self) -> int | None:
        return int(self.attributes.get("align", 0)) or None

    @property
    def by_value(self) -> Type | None:
        """What a `byval` pointer points to."""
        pointee = self.attributes.get("byval")
        return pointee if isinstance(pointee, Type) else None


class Place(NamedTuple):
    """Where an argument stands."""

    whole: Span
    type: Span
    value: Span


def argument_places(opening: Span, arguments: Sequence[Argument]) -> list[Place]:
    source, at, places = opening.source, opening.end, []
    for argument in arguments:
        start, end = at + argument.type_start, at + argument.end
        type_ = Span(source, start, at + argument.type_end)
        places.append(Place(Span(source, start, end), type_, Span(source, at + argument.value_start, end)))
        at += argument.room + 1
    return places


def order_text(scope: str, orderings: Sequence[str]) -> str:
    return " ".join([f"syncscope({quote(scope)})", *orderings] if scope else orderings)


class Instruction:
    """One that the parser does not know has its first word as the opcode, and nothing else."""

    flags: tuple[str, ...] = ()
    """The words after the opcode, such as `nsw`, a predicate, or the operation of an `atomicrmw`."""
    type: Type = VOID
    """Of the result. That of an `extractvalue` or a `cmpxchg` is not worked out."""
    element: Type = UNKNOWN_TYPE
    """What a `getelementptr` steps over, or an `alloca` holds."""
    operands: tuple[Value, ...] = ()
    places: Sequence[tuple[int, int]] = ()
    labels: tuple[str, ...] = ()
    """Where a branch leads, or where each operand of a `phi` comes from."""
    indices: tuple[int, ...] = ()
    align: int | None = None
    scope = ""
    """The `syncscope`. The whole system has no name."""
    orderings: tuple[str, ...] = ()
    order_place = 0, 0
    """Where the scope and the orderings stand."""
    attachments: Mapping[str, Value] = {}
    is_opaque = False
    index = 0
    """Its place in its function."""
    at = flags_end = operands_end = end = 0
    """Where the opcode starts, and where the flags, the operands and the whole end."""

    def __init__(self, source: Source, start: int, name: str, opcode: str) -> None:
        self.source = source
        self.start = start
        self.name = name
        """Of its result, if it has one. An unnamed result has its number."""
        self.opcode = opcode

    @property
    def span(self) -> Span:
        return Span(self.source, self.start, self.end)

    @property
    def opcode_span(self) -> Span:
        return Span(self.source, self.at, self.at + len(self.opcode))

    @property
    def result(self) -> Value:
        return Value(self.type, "local", self.name)

    @property
    def pointer(self) -> Value:
        """The address of a load, a store or an atomic operation."""
        return self.operands[1 if self.opcode == "store" else 0]

    @property
    def accessed(self) -> Type:
        """What such an instruction reads or writes."""
        if self.opcode == "load":
            return self.type
        return self.operands[0 if self.opcode == "store" else 1].type

    def operand_span(self, index: int) -> Span:
        """Without its type."""
        return Span(self.source, *self.places[index])

    def with_operand(self, index: int, value: Value) -> Edit:
        return self.operand_span(index).replaced(value.text)

    def with_flags(self, flags: Sequence[str]) -> Edit:
        return Edit(self.source, self.at, self.flags_end, " ".join([self.opcode, *flags]))

    def with_order(self, scope: str, orderings: Sequence[str]) -> Edit:
        return Edit(self.source, *self.order_place, f" {order_text(scope, orderings)}")

    def _located(self, instructions: Sequence[str]) -> list[str]:
        """Each has the source line of this one. They stay on its line, so no other line moves."""
        location = self.attachments.get("!dbg")
        return [f"{text}, !dbg {location.text}" if location else text for text in instructions]

    def before(self, *instructions: str) -> Edit:
        return self.span.preceded("".join(f"{text} " for text in self._located(instructions)))

    def after(self, *instructions: str) -> Edit:
        return self.span.followed("".join(f" {text}" for text in self._located(instructions)))

    def replaced(self, *instructions: str) -> Edit:
        """The last one defines the result."""
        *first, last = instructions
        return self.span.replaced(
            " ".join(self._located([*first, f"{self.name} = {last}" if self.name else last]))
        )


class InlineAsm(NamedTuple):
    template: str
    constraints: str


class Call(Instruction):
    """Its operands are its arguments. Its opcode may also be `invoke` or `callbr`."""

    callee = ""
    """The name of the function or of the pointer. Inline asm has none."""
    asm: InlineAsm | None = None
    words: Sequence[Attribute] = ()
    """What stands before its type, such as its calling convention and the attributes of its result."""
    arguments: tuple[Argument, ...] = ()
    attributes: Sequence[Attribute] = ()
    bundled: tuple[Value, ...] | None = None
    """The operands of its bundles, if it has any."""
    function_type: Type | None = None
    """If the call spells it out."""
    type_start = type_end = callee_start = callee_end = constraints_start = opening = attributes_end = 0

    @property
    def callee_span(self) -> Span:
        """For inline asm, from `asm` to the end of the template."""
        return Span(self.source, self.callee_start, self.callee_end)

    @property
    def constraints_span(self) -> Span:
        return Span(self.source, self.constraints_start, self.opening)

    @property
    def type_span(self) -> Span:
        return Span(self.source, self.type_start, self.type_end)

    @property
    def opening_span(self) -> Span:
        return Span(self.source, self.opening, self.opening + 1)

    def argument_places(self) -> list[Place]:
        return argument_places(self.opening_span, self.arguments)

    def operand_span(self, index: int) -> Span:
        return self.argument_places()[index].value

    def rewritten(self, call: str) -> Edit:
        """Another call in its place, which keeps its name, its attributes and its metadata."""
        return Edit(self.source, self.at, self.operands_end, call)

    def with_bundle(self, tag: str, values: Sequence[Value]) -> Edit:
        bundle = f' [ "{tag}"({", ".join(map(str, values))}) ]'
        return Edit(self.source, self.attributes_end, self.attributes_end, bundle)
