"""Look up a module's functions, globals, types and annotations. Each is read when first asked for."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from math import prod
from typing import NamedTuple

from ..regexes import regex
from .expressions import Expression, read_expression
from .source import Edit, Source, Span
from .syntax import END, NAME, START, Operand, OperandReader, closing, hidden, plain_name, read_type

_DEFINE = regex(rf"define(?<={START}define){END}[^@]*+(?:(@{NAME})\s*\()?", re.A)
_PARAMETERS = regex(r"(?:[^()]++|\([^()]*+\))*+\)")
_LOCAL = regex(rf"(%{NAME})\s*=", re.A)
_GLOBAL = regex(rf"(@{NAME})\s*=", re.A)
_NAMED_TYPE = regex(rf"(%{NAME})\s*=\s*type{END}", re.A)
_GROUP = regex(r"attributes\s*(#\d+)\s*=\s*\{([^}]*)", re.A)
_NODE = regex(r"(!\d+)\s*=\s*(?:distinct\s*)?!\{([^{}]*)\}", re.A)
_VARIABLE = regex(
    rf"[^@%=]*?(?:addrspace\s*\(\s*(\d{{1,8}})\s*\)[\w\s]*?)?{START}(?:global|constant){END}", re.A
)
_NEXT_ENTITY = regex(
    rf"[@%!$^]{NAME}\s*=|{START}(?:define|declare|attributes|module|uselistorder){END}|\Z", re.A
)
_ALIGN = regex(rf"{START}align[\s(]+(\d{{1,12}})", re.A)
_REFERENCE = regex(rf"@{NAME}", re.A)
_MOST_SEARCHES = 30
_BRACE = regex("[{}]")


Parameters = dict[str, tuple[int, Operand]]
"""Each parameter by name, with its position, counted from 1."""


def read_alignment(text: str) -> int | None:
    """The number after the first `align` in some attributes."""
    found = _ALIGN.search(text)
    return (int(found[1]) or None) if found else None


class Variable(NamedTuple):
    """A global variable."""

    name: str
    space: int
    type: str
    align: int | None
    name_span: Span
    start: int
    end: int
    """Where the next thing in the module begins."""
    type_span: Span
    is_external: bool

    def realigned(self, source: Source, align: int) -> Edit:
        if found := _ALIGN.search(source.masked, self.start, self.end):
            return *found.span(1), str(align)
        end = self.start + len(source.masked[self.start : self.end].partition("#")[0].rstrip())
        return end, end, f", align {align}"


class Function:
    def __init__(self, symbols: "Symbols", head: re.Match[str], end: int) -> None:
        self.name = plain_name(head[1])
        self._symbols = symbols
        self._text = symbols.source.masked
        self._head = head
        self.start = head.start()
        self.end = end
        """Where the next function begins."""
        self._searches = 0
        self._expressions: dict[str, Expression | None] = {}

    @property
    def name_span(self) -> Span:
        return self._head.span(1)

    @property
    def parameters_start(self) -> int:
        return self._head.end()

    @cached_property
    def parameters_end(self) -> int:
        """Just past the `)`."""
        plain = _PARAMETERS.match(self._text, self._head.end())
        return plain.end() if plain else max(closing(self._text, self._head.end() - 1), self._head.end())

    @cached_property
    def parameters(self) -> Parameters:
        return self._symbols.read_parameters(self._text[self._head.end() : self.parameters_end - 1])

    @cached_property
    def body(self) -> Span:
        """Between its braces."""
        start, depth = self._text.find("{", self.parameters_end, self.end) + 1 or self.end, 1
        for brace in _BRACE.finditer(self._text, start, self.end):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                return start, brace.start()
        return start, self.end

    @cached_property
    def references(self) -> Counter[str]:
        """The functions and globals that its body names, and how often."""
        return Counter(map(plain_name, _REFERENCE.findall(self._text, *self.body)))

    @cached_property
    def _definitions(self) -> dict[str, int]:
        found = _LOCAL.finditer(self._text, self._head.end(), self.end)
        return {plain_name(definition[1]): definition.end() for definition in reversed(list(found))}

    def definition(self, value: str) -> int | None:
        """Where the instruction that defines a value begins. A few are found faster than all are listed."""
        self._searches += 1
        if (
            self._searches <= _MOST_SEARCHES
            and (at := self._text.find(f"{value} = ", self.start, self.end)) >= 0
        ):
            return at + len(value) + 2
        return None if plain_name(value) in self.parameters else self._definitions.get(plain_name(value))

    def expression(self, value: str) -> Expression | None:
        """The instruction that defines a value, or the constant expression that it is."""
        if value not in self._expressions:
            if not value.startswith("%"):
                self._expressions[value] = read_expression(value)
            elif start := self.definition(value):
                self._expressions[value] = read_expression(self._text, start)
        return self._expressions.get(value)

    @cached_property
    def attributes(self) -> str:
        own = self._text[self.parameters_end : self.end].partition("{")[0]
        return " ".join([own, *(self._symbols.groups.get(group, "") for group in re.findall(r"#\d+", own))])

    def annotation(self, key: str) -> list[int]:
        return self._symbols.annotations.get((self.name, key), [])

    @property
    def is_kernel(self) -> bool:
        convention = re.search(rf"{START}(?:ptx_kernel|cc\s*71){END}", self._head[0])
        return bool(convention) or 1 in self.annotation("kernel")

    def dimensions(self, attribute: str, annotation: str) -> tuple[int, ...]:
        """A launch bound, from its attribute or from the annotations that end in x, y and z."""
        found = re.search(rf'"{hidden(attribute)}"\s*=\s*("[^"]*")', self.attributes)
        if found:
            return tuple(int(size) for size in re.findall(r"[0-9]{1,9}", plain_name("@" + found[1]))[:3])
        sizes = [self.annotation(annotation + axis)[:1] for axis in "xyz"]
        return tuple(size[0] if size else 1 for size in sizes) if any(sizes) else ()

    @cached_property
    def cluster_size(self) -> int | None:
        """CTAs in a cluster, if the function fixes that."""
        sizes = self.dimensions("nvvm.cluster_dim", "cluster_dim_")
        return prod(sizes) or None if sizes else None


class Symbols:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._text = source.masked
        self._variables: dict[str, Variable | None] = {}
        self._reader = OperandReader()
        self._parameter_lists: dict[str, Parameters] = {}

    def read_parameters(self, text: str) -> Parameters:
        if text not in self._parameter_lists:
            self._parameter_lists[text] = found = {}
            unnamed = 0
            for position, parameter in enumerate(self._reader.read_list(text), 1):
                name = parameter.value or f"%{unnamed}"
                if name[1:].isdecimal() and len(name) < 12:
                    unnamed = int(name[1:]) + 1
                found[plain_name(name)] = position, parameter
        return self._parameter_lists[text]

    @cached_property
    def _functions(self) -> tuple[list[int], list[Function]]:
        heads = [head for head in _DEFINE.finditer(self._text) if head[1]]
        starts = [head.start() for head in heads]
        ends = [*starts[1:], len(self._text)]
        return starts, [Function(self, head, end) for head, end in zip(heads, ends, strict=False)]

    @property
    def functions(self) -> list[Function]:
        return self._functions[1]

    @cached_property
    def by_name(self) -> dict[str, Function]:
        return {function.name: function for function in self.functions}

    @cached_property
    def kernels(self) -> list[Function]:
        if not self.source.may_have("ptx_kernel", "cc 71", "!nvvm.annotations"):
            return []
        return [function for function in self.functions if function.is_kernel]

    def reachable(self, names: Iterable[str]) -> set[str]:
        """Some names, and all that their functions and initialisers refer to."""
        found, waiting = set(), list(names)
        while waiting:
            name = waiting.pop()
            if name in found:
                continue
            found.add(name)
            if name in self.by_name:
                waiting += self.by_name[name].references
            elif variable := self.variable(name):
                waiting += map(plain_name, _REFERENCE.findall(self._text, variable.start, variable.end))
        return found

    def reaching(self, names: set[str]) -> set[str]:
        """The functions that refer to any of some names, directly or through other functions."""
        found, waiting = set[str](), list(names)
        while waiting:
            for user in self._users.get(waiting.pop(), ()):
                if user not in found:
                    found.add(user)
                    waiting.append(user)
        return found

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        users: dict[str, list[str]] = {}
        for function in self.functions:
            for name in function.references:
                users.setdefault(name, []).append(function.name)
        return users

    def function_at(self, offset: int) -> Function | None:
        starts, functions = self._functions
        index = bisect_right(starts, offset)
        return functions[index - 1] if index else None

    def by_function(self, offsets: list[int]) -> Iterator[tuple[Function | None, slice]]:
        """Each function that has some of the sorted offsets, and which ones."""
        starts, functions = self._functions
        cuts = [0, *(bisect_right(offsets, start) for start in starts), len(offsets)]
        ranges = zip([None, *functions], pairwise(cuts), strict=True)
        return ((function, slice(first, end)) for function, (first, end) in ranges if first < end)

    @cached_property
    def _globals(self) -> dict[str, re.Match[str]]:
        return {plain_name(found[1]): found for found in _GLOBAL.finditer(self._text)}

    def variable(self, name: str) -> Variable | None:
        if name not in self._variables:
            self._variables[name] = self._read_variable(name) if name in self._globals else None
        return self._variables[name]

    def _read_variable(self, name: str) -> Variable | None:
        span, start = self._globals[name].span(1), self._globals[name].end()
        end = next(_NEXT_ENTITY.finditer(self._text, start)).start()
        head = _VARIABLE.match(self._text, start, end)
        if not head:
            return None
        type_, after = read_type(self._text, head.end())
        align, is_external = (
            read_alignment(self._text[after:end]),
            "extern" in head[0].replace("externally", ""),
        )
        return Variable(
            name, int(head[1] or 0), type_, align, span, start, end, (head.end(), after), is_external
        )

    def variables(self) -> list[Variable]:
        return [variable for name in self._globals if (variable := self.variable(name))]

    @cached_property
    def types(self) -> dict[str, str]:
        found = _NAMED_TYPE.finditer(self._text)
        return {plain_name(named[1]): read_type(self._text, named.end())[0] for named in found}

    @cached_property
    def groups(self) -> dict[str, str]:
        return dict(_GROUP.findall(self._text))

    @cached_property
    def nodes(self) -> dict[str, str]:
        """What each numbered tuple of metadata holds."""
        return dict(_NODE.findall(self._text))

    @cached_property
    def annotations(self) -> dict[tuple[str, str], list[int]]:
        """The numbers that `!nvvm.annotations` gives a function under a key."""
        if not self.source.may_have("!nvvm.annotations"):
            return {}
        nodes, found = self.nodes, dict[tuple[str, str], list[int]]()
        for node in nodes.values():
            subject = re.search(rf"@{NAME}", node)
            if not subject:
                continue
            name = plain_name(subject[0])
            for key, value in re.findall(r'!("[^"]*")\s*,\s*(!\d+|i32\s+\d+)', node):
                numbers = re.findall(r"i32\s+([0-9]{1,9})", nodes.get(value, value))
                found.setdefault((name, plain_name("!" + key)[1:]), []).extend(map(int, numbers))
        return found
