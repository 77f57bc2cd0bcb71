"""A parsed module: what it holds, how it is edited and printed, and diagnostics about it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from math import prod
from operator import itemgetter
from typing import TYPE_CHECKING

from ..diagnostics import CompileError, Frame, Line, about_file, about_line
from .body import Callee
from .entities import (
    Alias,
    AttributeGroup,
    Function,
    Item,
    ModuleAsm,
    Nodes,
    Setting,
    Symbol,
    TypeAlias,
    TypeDefinition,
    Unread,
    UnreadDeclaration,
    Variable,
    mentions,
)
from .instructions import Attribute, Call, Instruction
from .parse.cursor import Cursor, Malformed
from .parse.items import ItemParser
from .source import Edit, Source, Span, Spliced, cut
from .types import NamedType, Type
from .values import Node, Value, name_of

if TYPE_CHECKING:
    from ..diagnostics.record import Diagnostic

AUTHOR = "!nvptx_isel.author"
"""An attachment with a file and a line, for a module that has no line tables."""
_KERNEL_CONVENTIONS = {("ptx_kernel", ""), ("cc", "71"), ("cc71", "")}
_MOST_FRAMES = 200
_INTRINSICS = "@llvm.", '@"llvm.'
_ODD_TYPE = re.compile(r"i(?<![\w%.@$]i)(?!(?:1|8|16|32|64|128)\b)\d|i1(?![ \d,)])|i1 [\s;/>]")
_ODD_LANES = re.compile(r"<(?!(?:1|2|4|8|16|32|64) x |[a-z{])")
_WIDE_FLOAT = re.compile(r"fp(?:80|128)")
_RARE_SPACE = re.compile(r"addrspace(?!cast|\([013]\))")
_PARAMETER_SPACE = re.compile(r"addrspace(?!cast|\(\d\))")
_position = itemgetter(1, 2)


def parse(source: Source) -> Module:
    """Raises `CompileError` for text that is no IR, or that is cut short."""
    parser = ItemParser(source)
    try:
        if "\0" in source.text:  # llvmlite would stop reading there, and lose the rest in silence.
            at = source.text.index("\0")
            raise Malformed("the input has a NUL byte; in a string, write \\00", Span(source, at, at + 1))
        module = Module(source.name, parser.items())
    except Malformed as problem:
        raise CompileError(_report(problem.code, problem.message, problem.span)) from None
    _check_mentions(module)
    return module


def _check_mentions(module: Module) -> None:
    """A module cut between two items lacks something that it names. An intrinsic needs no declaration."""
    for span, entity, *_ in module.items:
        for name in entity.references if isinstance(entity, Symbol) else mentions(span):
            if name not in module.symbols and name not in module.nodes and not name.startswith(_INTRINSICS):
                message = f"use of undefined {'value' if name[0] == '@' else 'metadata'} '{name[:200]}'"
                raise CompileError(_report("syntax", message, _first_mention(span, name)))


def _first_mention(span: Span, name: str) -> Span:
    cursor = Cursor(span.source, span.start)
    while cursor.start < span.end and name_of(cursor.token.removeprefix(", !dbg ")) != name:
        cursor.take()
    return cursor.here()


def _report(
    code: str,
    message: str,
    span: Span,
    operand: str | None = None,
    notes: Iterable[str] = (),
    help: Iterable[str] = (),
    frames: Iterable[Frame] = (),
) -> Diagnostic:
    source, start, end = span.origin()
    if not source.has_lines:
        return about_file(source.name, code, message, notes=notes, help=help)
    number, column = source.position(start)
    line = Line(source.name, number, source.line(number), column, end - start)
    return about_line(line, code, message, operand, notes=notes, help=help, frames=frames)


def _may_have(node: Node | Unread, field: str) -> bool:
    return isinstance(node, Node) or node.span.source.text.find(field, node.span.start, node.span.end) >= 0


class Module:
    """It never changes. `edited` gives another, whose diagnostics still point into the first one's text."""

    def __init__(self, name: str, items: list[Item], first: Module | None = None) -> None:
        self.name = name
        self.items = items
        self._first = first
        self.symbols: dict[str, Symbol] = {}
        self.functions: list[Function] = []
        """Those that it defines."""
        self.declarations: list[Function | UnreadDeclaration] = []
        self.variables: dict[str, Variable] = {}
        self.types: dict[str, Type | None] = {}
        self._type_aliases: dict[str, Type] = {}
        self.groups: dict[str, list[Attribute]] = {}
        self.nodes: dict[str, Node | Unread] = {}
        self.settings: list[Setting] = []
        self.asm: list[ModuleAsm] = []
        for item in items:
            self._enter(item)

    def _enter(self, item: Item) -> None:
        entity = item.entity
        if isinstance(entity, Symbol):
            self.symbols[entity.name] = entity
        if isinstance(entity, Function):
            (self.functions if entity.body else self.declarations).append(entity)
        elif isinstance(entity, UnreadDeclaration):
            self.declarations.append(entity)
        elif isinstance(entity, Variable):
            self.variables[entity.name] = entity
        elif isinstance(entity, TypeDefinition):
            self.types[entity.name] = entity.body
        elif isinstance(entity, TypeAlias):
            self._type_aliases[entity.name] = entity.type
        elif isinstance(entity, AttributeGroup):
            self.groups.setdefault(entity.name, []).extend(entity.attributes)
        elif isinstance(entity, Nodes):
            self.nodes.update(entity.by_name)
        elif isinstance(entity, Setting):
            self.settings.append(entity)
        elif isinstance(entity, ModuleAsm):
            self.asm.append(entity)

    def _parser(self, source: Source, start: int = 0) -> ItemParser:
        return ItemParser(source, start, self._type_aliases)

    @property
    def aliases(self) -> list[Alias]:
        return [symbol for symbol in self.symbols.values() if isinstance(symbol, Alias)]

    @property
    def ordinary_functions(self) -> list[Function]:
        """Defined or declared, without the intrinsics."""
        declared = (self.read(one) for one in self.declarations if not one.name.startswith("@llvm."))
        return [*(one for one in self.functions if not one.name.startswith("@llvm.")), *declared]

    def read(self, declaration: Function | UnreadDeclaration) -> Function:
        if isinstance(declaration, Function):
            return declaration
        return self._parser(declaration.span.source, declaration.span.start).function()

    def defined(self, name: str) -> Function | None:
        """The function with this name, if it has a body."""
        symbol = self.symbols.get(name)
        return symbol if isinstance(symbol, Function) and symbol.body else None

    def body_of(self, type_: Type) -> Type | None:
        """What a named type stands for. Any other type is itself."""
        return self.types.get(type_) if isinstance(type_, NamedType) else type_

    @cached_property
    def callers(self) -> dict[Callee, list[Function]]:
        """For everything that is called, the functions that call it."""
        callers = defaultdict(list)
        for function in self.functions:
            for callee in function.body.callees:
                callers[callee].append(function)
        return dict(callers)

    def calls(self, *prefixes: str) -> Iterator[tuple[Function, Call]]:
        """The calls of the functions whose names start so."""
        for callee, functions in self.callers.items():
            if isinstance(callee, str) and callee.startswith(prefixes):
                for function in functions:
                    yield from ((function, call) for call in function.body.calls_of(callee))

    def ordinary_calls(self) -> Iterator[tuple[Function, Call]]:
        for function in self.functions:
            yield from ((function, call) for call in function.body.ordinary_calls())

    def instructions(self, *opcodes: str) -> Iterator[tuple[Function, Instruction]]:
        """Those with any of some opcodes."""
        functions = {function for opcode in opcodes for function in self._having.get(opcode, ())}
        for function in self.functions if functions else ():
            if function in functions:
                yield from ((function, instruction) for instruction in function.body.having(*opcodes))

    def atomic_accesses(self) -> Iterator[tuple[Function, Instruction]]:
        return self.instructions("atomicrmw", "cmpxchg", "load atomic", "store atomic")

    @property
    def opcodes(self) -> Iterable[str]:
        return self._having.keys()

    @cached_property
    def _having(self) -> dict[str, list[Function]]:
        having = defaultdict(list)
        for function in self.functions:
            for opcode in function.body.opcodes:
                having[opcode].append(function)
        return having

    def _may_have(self, pattern: re.Pattern[str]) -> bool:
        """An answer of no spares most modules the reading of every instruction."""
        return any(pattern.search(source.text, start, end) for source, start, end in self._typed_spans)

    @cached_property
    def _typed_spans(self) -> list[Span]:
        kinds = Function, Variable, Alias, TypeDefinition, TypeAlias
        return [item.span for item in self.items if isinstance(item.entity, kinds)]

    @cached_property
    def may_have_odd_types(self) -> bool:
        """An integer of an odd width, or a vector of `i1`."""
        return self._may_have(_ODD_TYPE)

    @cached_property
    def may_have_odd_lanes(self) -> bool:
        """A vector whose lanes are no power of two."""
        return self._may_have(_ODD_LANES)

    @cached_property
    def may_have_wide_floats(self) -> bool:
        return self._may_have(_WIDE_FLOAT)

    @cached_property
    def may_have_rare_spaces(self) -> bool:
        """Any but 0, 1 and 3."""
        return self._may_have(_RARE_SPACE)

    @cached_property
    def may_name_parameter_space(self) -> bool:
        return self._may_have(_PARAMETER_SPACE)

    def reachable(self, names: Iterable[str]) -> set[str]:
        """Some names, and all that their functions and initialisers refer to."""
        found = set(names)
        waiting = list(found)
        while waiting:
            symbol = self.symbols.get(waiting.pop())
            new = symbol.references.keys() - found if symbol else set()
            found |= new
            waiting += new
        return found

    def reaching(self, names: Iterable[str]) -> set[str]:
        """Some names, and all that refers to them, directly or not."""
        users = defaultdict(list)
        for symbol in self.symbols.values():
            for name in symbol.references:
                users[name].append(symbol.name)
        found = set(names)
        waiting = list(found)
        while waiting:
            new = set(users[waiting.pop()]) - found
            found |= new
            waiting += new
        return found

    def attributes(self, function: Function) -> list[Attribute]:
        """A function's own, and those of its groups."""
        return [one for own in function.attributes for one in self.groups.get(own.name, [own])]

    def attribute(self, function: Function, name: str) -> Attribute | None:
        return next((one for one in reversed(self.attributes(function)) if one.name == name), None)

    def node(self, value: Value | str | None) -> Node:
        """The node that some metadata, or a name, stands for. It is empty if there is none."""
        if isinstance(value, Value) and isinstance(value.made, Node):
            return value.made
        name = value.text if isinstance(value, Value) else value or ""
        found = self.nodes.get(name)
        if isinstance(found, Unread):
            found = self.nodes[name] = self._parser(found.span.source, found.span.start).node()
        return found or Node("")

    def kind_of(self, value: Value) -> str:
        """Of a node, such as `DIFile`."""
        return (self.nodes.get(value.text) or self.node(value)).kind

    def nodes_of_kind(self, kind: str, having: str = "") -> list[Node]:
        """All, or those that have some field."""
        candidates = [
            name for name, node in self.nodes.items() if node.kind == kind and _may_have(node, having)
        ]
        return [node for node in map(self.node, candidates) if not having or having in node.fields]

    def flag(self, name: str) -> int | None:
        """The number that `!llvm.module.flags` has under a name."""
        for entry in map(self.node, self.node("!llvm.module.flags").items):
            if len(entry.items) == 3 and entry.items[1].string == name:
                return entry.items[2].integer
        return None

    @cached_property
    def _annotations(self) -> dict[tuple[str, str | None], list[int]]:
        found: dict[tuple[str, str | None], list[int]] = defaultdict(list)
        for entry in map(self.node, self.node("!nvvm.annotations").items):
            name = next(entry.items[0].globals(), "") if entry.items else ""
            for key, value in zip(entry.items[1::2], entry.items[2::2], strict=False):
                numbers = (item.integer for item in self.node(value).items or [value])
                found[name, key.string] += (number for number in numbers if number is not None)
        return dict(found)

    def annotation(self, function: Function, key: str) -> list[int]:
        """The numbers that `!nvvm.annotations` gives a function under a key."""
        return self._annotations.get((function.name, key), [])

    def is_kernel(self, function: Function) -> bool:
        if any(word[:2] in _KERNEL_CONVENTIONS for word in function.words):
            return True
        return 1 in self.annotation(function, "kernel")

    @cached_property
    def kernels(self) -> list[Function]:
        return list(filter(self.is_kernel, self.functions))

    def dimensions(self, function: Function, bound: str) -> tuple[int, ...]:
        """A launch bound such as `reqntid`, from its attribute or from the annotations for x, y and z."""
        if attribute := self.attribute(function, f'"nvvm.{bound}"'):
            sizes = (size.strip() for size in attribute.value.split(","))
            return tuple(int(size) for size in sizes if size.isdecimal() and len(size) < 10)[:3]
        stem = f"{bound}_" if bound == "cluster_dim" else bound
        numbers = [self.annotation(function, stem + axis) for axis in "xyz"]
        return tuple(number[0] if number else 1 for number in numbers) if any(numbers) else ()

    def cluster_size(self, function: Function) -> int | None:
        """The CTAs in a cluster, if the function fixes that."""
        sizes = self.dimensions(function, "cluster_dim")
        return prod(sizes) or None if sizes else None

    def uses(self, names: Iterable[str], within: Symbol | None = None) -> list[tuple[str, Span]]:
        """Each place where one of some values is used, in metadata too. Their definitions are left out."""
        wanted, found = set(names), list[tuple[str, Span]]()
        for item in self.items:
            if isinstance(item.entity, Symbol | Nodes) and within in (None, item.entity):
                parser = self._parser(item.span.source, item.span.start)
                parser.uses = uses = list[tuple[str, Span]]()
                try:
                    parser.item()
                except Malformed as problem:  # In a line that was only indexed.
                    raise CompileError(self.report(problem.code, problem.message, problem.span)) from None
                found += [(name, span) for name, span in uses if name in wanted]
        return found

    def fresh_prefix(self, stem: str) -> str:
        """A start for new names that no name has. Numbers would shift the others."""
        sources, prefix = {item.span.source for item in self.items}, f"{stem}."
        while any(prefix in source.text for source in sources):
            prefix += f"{stem}."
        return prefix

    def fresh_group(self) -> int:
        """A number from which on no attribute group is defined."""
        return max([999, *(int(name[1:10]) for name in self.groups if name[1:].isdecimal())]) + 1

    def prepended(self, text: str) -> Edit:
        return self.items[0].span.preceded(text)

    def appended(self, text: str) -> Edit:
        return self.items[-1].span.followed(f"\n{text}\n")

    def _edits_by_item(self, edits: Iterable[Edit]) -> Iterator[tuple[Item, list[Edit]]]:
        """Insertions at one place keep their order. One between two items goes with the first."""
        by_source = defaultdict(list)
        for edit in sorted(edits, key=_position):
            by_source[edit.source].append(edit)
        taken: dict[Source, int] = defaultdict(int)
        for item in self.items:
            source, _, end = item.span
            first = taken[source]
            taken[source] = bisect_right(by_source[source], (end, end), first, key=_position)
            yield item, by_source[source][first : taken[source]]

    def printed(self, edits: Iterable[Edit] = ()) -> Source:
        """The text, with some edits made."""
        return Spliced(
            self.name, [piece for item, own in self._edits_by_item(edits) for piece in cut(item.span, own)]
        )

    def edited(self, edits: Iterable[Edit]) -> Module:
        """Only the items that change are parsed again."""
        edits, items = list(edits), []
        if not edits:
            return self
        for item, own in self._edits_by_item(edits):
            try:
                items += (
                    self._parser(Spliced(self.name, list(cut(item.span, own)))).items() if own else [item]
                )
            except Malformed as problem:
                raise CompileError(self.report(problem.code, problem.message, problem.span)) from None
        return Module(self.name, items, self._first or self)

    def instruction_at(self, span: Span) -> Instruction | None:
        """In the module before any edit."""
        source, start, _ = span.origin()
        items = (self._first or self).items
        item = items[max(0, bisect_right(items, start, key=lambda item: item.span.start) - 1)]
        if item.span.source is not source or not isinstance(item.entity, Function):
            return None
        return item.entity.body.at(start)

    def frames(self, instruction: Instruction) -> list[Frame]:
        """Where the front end's source has an instruction, and then each call that it was inlined into."""
        location, frames = instruction.attachments.get("!dbg"), list[Frame]()
        for _ in range(_MOST_FRAMES):
            if not location:
                break
            fields = self.node(location).fields
            file = self.node(self.node(fields.get("scope")).fields.get("file")).fields
            name, folder, line = file.get("filename"), file.get("directory"), fields.get("line")
            if name and name.string and line and line.integer:
                frames.append(Frame(folder.string or "" if folder else "", name.string, line.integer))
            location = fields.get("inlinedAt")
        author = self.node(instruction.attachments.get(AUTHOR)).items
        if not frames and len(author) == 2 and author[0].string and author[1].integer:
            return [Frame(".", author[0].string, author[1].integer)]
        return frames

    def report(
        self,
        code: str,
        message: str,
        span: Span,
        operand: str | None = None,
        *,
        notes: Iterable[str] = (),
        help: Iterable[str] = (),
    ) -> Diagnostic:
        """A diagnostic that points at `span`."""
        instruction = self.instruction_at(span)
        frames = (self._first or self).frames(instruction) if instruction else []
        return _report(code, message, span, operand, notes, help, frames)
