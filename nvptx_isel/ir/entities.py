"""What stands at the top level of a module: functions, variables and the rest."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from .body import Body
from .instructions import Argument, Attribute, Place, argument_places
from .source import Edit, Span
from .types import MORE, StructType, Type
from .values import Node, Value, name_of

_MENTION = re.compile(r'@[-\w.$]++|@"[^"]*+"|!\d++|"[^"]*+"|;[^\r\n]*+|/\*.*?\*/', re.A | re.S)
_LOCAL_LINKAGES = {"internal", "private"}


def mentions(span: Span) -> dict[str, int]:
    """The globals and numbered nodes that some text names, and how often."""
    found: dict[str, int] = {}
    for token in _MENTION.findall(span.source.text, span.start, span.end):
        if token[0] in "@!":
            name = name_of(token) if token[-1] == '"' else token
            found[name] = found.get(name, 0) + 1
    return found


class Symbol:
    """A function, a variable or an alias."""

    span: Span

    def __init__(self, name: str, name_span: Span, words: list[Attribute]) -> None:
        self.name = name
        self.name_span = name_span
        self.words = words
        """What stands before its type, such as its linkage and its calling convention."""
        self.constants: list[Value] = []
        """An initialiser, an aliasee, or a function's personality and its like."""

    def has(self, *words: str) -> bool:
        return any(word.name in words for word in self.words)

    @property
    def is_local(self) -> bool:
        """Whether nothing outside the module can name it."""
        return self.has(*_LOCAL_LINKAGES)

    @cached_property
    def references(self) -> dict[str, int]:
        """The globals and numbered nodes that it names, and how often."""
        return mentions(Span(self.span.source, self.name_span.end, self.span.end))


class Variable(Symbol):
    type: Type
    space = 0
    align: int | None = None
    contents_span: Span
    """Its type and its initialiser."""
    align_span: Span
    """The number after `align`. If it has none, the end of its last property."""

    @property
    def initialiser(self) -> Value | None:
        return self.constants[0] if self.constants else None

    def realigned(self, align: int) -> Edit:
        return self.align_span.replaced(str(align) if self.align else f", align {align}")


class Alias(Symbol):
    @property
    def aliasee(self) -> Value:
        return self.constants[0]


class Function(Symbol):
    """A definition or, with an empty body, a declaration."""

    returns: Type
    returns_span: Span
    arguments: tuple[Argument, ...]
    opening_span: Span
    attributes: list[Attribute]
    """Its own. `Module.attribute` also looks in its groups."""
    attributes_span: Span
    """Where a new one can go."""
    parameters: tuple[Value, ...]
    """One that the text leaves unnamed has its number."""
    body: Body
    body_span: Span
    """Its opening brace."""

    @property
    def is_variadic(self) -> bool:
        return bool(self.arguments) and self.arguments[-1].value.type == MORE

    @property
    def byval_parameters(self) -> list[Value]:
        pairs = zip(self.arguments, self.parameters, strict=False)
        return [parameter for argument, parameter in pairs if argument.by_value]

    def argument_places(self) -> list[Place]:
        return argument_places(self.opening_span, self.arguments)

    def numbers_written_out(self, skipping: Sequence[int]) -> Iterator[Edit]:
        """Name the parameters and the entry block that are only counted, so that others can be removed."""
        for position, (parameter, place) in enumerate(
            zip(self.parameters, self.argument_places(), strict=False)
        ):
            if position not in skipping and not self.arguments[position].value.text:
                yield place.whole.followed(f" {parameter.text}")
        if not self.body.blocks[0].is_labelled:
            yield self.body_span.followed(f" {self.body.blocks[0].name[1:]}:")

    @cached_property
    def positions(self) -> dict[str, int]:
        """Of each parameter, by its name."""
        return {parameter.text: position for position, parameter in enumerate(self.parameters)}

    def argument(self, value: Value) -> Argument | None:
        """The parameter that a value is."""
        position = self.positions.get(value.text)
        return None if position is None else self.arguments[position]


class UnreadDeclaration(Symbol):
    """A plain declaration of an intrinsic.

    As a rule only its calls matter, and `Module.read` has the rest.
    """

    def __init__(self, name_span: Span, span: Span) -> None:
        super().__init__(name_span.source.text[name_span.start : name_span.end], name_span, [])
        self.span = span
        self.references = {}


class TypeDefinition(NamedTuple):
    name: str
    body: StructType | None
    """None for an opaque type."""


class TypeAlias(NamedTuple):
    """A name for a type that is no struct. The parser resolves it, so no `Type` is such a name."""

    name: str
    type: Type


class AttributeGroup(NamedTuple):
    name: str
    attributes: list[Attribute]


class Unread(NamedTuple):
    """A plain node of metadata. There are many, and few are ever asked for."""

    kind: str
    span: Span


class Nodes(NamedTuple):
    """Metadata by its name or number."""

    by_name: dict[str, Node | Unread]


class Setting(NamedTuple):
    """`triple`, `datalayout` or `source_filename`."""

    key: str
    value: str
    span: Span


class ModuleAsm(NamedTuple):
    text: str
    span: Span


class Unspellable(NamedTuple):
    """Something that LLVM 22 cannot be told."""

    code: str
    message: str
    span: Span
    help: tuple[str, ...] = ()


Entity = Symbol | TypeDefinition | TypeAlias | AttributeGroup | Nodes | Setting | ModuleAsm | None


class Item(NamedTuple):
    """An entity with the space and comments after it. The items of a module make up its text."""

    span: Span
    entity: Entity
    respellings: Sequence[Edit] = ()
    """What LLVM 22 needs in place of a later LLVM's spelling."""
    unspellable: Sequence[Unspellable] = ()
