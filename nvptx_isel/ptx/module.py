"""A whole module. One scan finds what stands at its top level, and a body is parsed when it is asked for."""

import re
from functools import cached_property

from .body import Body, without_comments
from .declarations import Declaration, read_declarations

_COMMENT = r"//[^\n]*+|/\*.*?\*/"
_ITEM = re.compile(
    rf"""(?:[\s;]++|{_COMMENT})*+(?:
        \.(?P<setting>version|target|address_size|file)\b(?P<value>(?:"[^"\n]*+"|[^\n/;])*+)
      | (?P<head>(?:[^;{{=/"]++|{_COMMENT}|(?<=\.pragma\ )"[^"]*+";|"[^"\n]*+"|=[^;]*+|[/"])*+)
        (?P<closer>[;{{]|\Z)
    )""",
    re.X | re.S,
)
# Inline asm, as LLVM prints it, may hold anything.
_TO_A_BRACE = re.compile(
    rf"""(?:[^{{}}/"]++|//\ begin\ inline\ asm\n(?:[^/]++|/(?!/\ end\ inline\ asm\n))*+(?=/)
          |{_COMMENT}|"[^"\n]*+"|[/"])*+""",
    re.X | re.S,
)
_SIGNATURE = re.compile(
    r"\.(entry|func)\b\s*(?:\.attribute\s*\([^()]*\)\s*)?(?:\(([^()]*)\))?\s*([^\s(]+)\s*(?:\(([^()]*)\))?"
)
_DIRECTIVE = re.compile(r"\.(\w+)((?:[\s,]+\d{1,9})*)")
_FILE = re.compile(r'\s*(\d{1,9})\s*"([^"]*)"')
_ALIAS = re.compile(r"\s*\.alias\s+([^\s,]+)\s*,\s*(\S+)")


class Function:
    """A definition, or a prototype, whose body is empty."""

    def __init__(self, text: str, head: str, signature: re.Match[str], body_start: int, end: int) -> None:
        self.name = signature[3]
        self.is_kernel = signature[1] == "entry"
        self.is_external = ".extern" in head[: signature.start()]
        self.is_defined = body_start < end
        self.body_start = body_start
        self.end = end
        self._text = text
        self._signature = signature

    @cached_property
    def results(self) -> list[Declaration]:
        return _parameters(self._signature[2])

    @cached_property
    def parameters(self) -> list[Declaration]:
        return _parameters(self._signature[4])

    @cached_property
    def directives(self) -> dict[str, tuple[int, ...]]:
        """Such as `reqntid`, with their numbers."""
        found = _DIRECTIVE.findall(self._signature.string, self._signature.end())
        return {name: tuple(map(int, numbers.replace(",", " ").split())) for name, numbers in found}

    @cached_property
    def body(self) -> Body:
        return Body(self._text[self.body_start : max(self.body_start, self.end - 1)], self.body_start)

    def declaration(self, scope: int, name: str) -> Declaration | None:
        """Of a name in some scope of its body, or of a parameter or a result."""
        return self.body.declaration(scope, name) or self._formals.get(name)

    @cached_property
    def _formals(self) -> dict[str, Declaration]:
        return {one.name: one for one in [*self.results, *self.parameters]}

    @cached_property
    def names(self) -> set[str]:
        """Every word in the operands of its instructions."""
        return {name for statement in self.body.statements for name in statement.operands.names()}

    @cached_property
    def callees(self) -> set[str]:
        """The functions and the registers that it calls."""
        calls = (one.operands.items for one in self.body.statements if one.words[0] == "call")
        return {
            item.values[0]
            for items in calls
            for item in [one for one in items if not one.kind][:1]
            if item.values
        }


def _parameters(text: str | None) -> list[Declaration]:
    return [declared for item in (text or "").split(",") for declared in read_declarations(item)]


class Module:
    def __init__(self, text: str) -> None:
        self.text = text
        self.settings: dict[str, str] = {}
        """What follows `.version`, `.target` and `.address_size`."""
        self.files: dict[int, str] = {}
        self.functions: dict[str, Function] = {}
        self.declared: dict[str, None] = {}
        """The functions, in the order in which each was first declared."""
        self.aliases: dict[str, str] = {}
        self.is_cut_short = False
        self._setting_spans: dict[str, tuple[int, int]] = {}
        self._statements: list[str] = []
        position = 0
        while position < len(text):
            item = _ITEM.match(text, position)
            assert item, "any text is an item"
            position = self._end_of_block(item.end()) if item["closer"] == "{" else item.end()
            if item["setting"]:
                self._setting(item)
            else:
                self._definition(without_comments(item["head"]), item.end(), position)

    def _end_of_block(self, position: int) -> int:
        depth = 1
        while depth:
            run = _TO_A_BRACE.match(self.text, position)
            if not run or run.end() == len(self.text):
                self.is_cut_short = True
                return len(self.text)
            position = run.end() + 1
            depth += 1 if self.text[run.end()] == "{" else -1
        return position

    def _setting(self, item: re.Match[str]) -> None:
        if item["setting"] != "file":
            self.settings.setdefault(item["setting"], item["value"].strip())
            self._setting_spans.setdefault(item["setting"], item.span("value"))
        elif file := _FILE.match(item["value"]):
            self.files[int(file[1])] = file[2]

    def _definition(self, head: str, body_start: int, end: int) -> None:
        if signature := _SIGNATURE.search(head):
            function = Function(self.text, head, signature, body_start, end)
            self.declared.setdefault(function.name)
            if function.is_defined or function.name not in self.functions:
                self.functions.pop(function.name, None)
                self.functions[function.name] = function
        elif alias := _ALIAS.match(head):
            self.aliases[alias[1]] = alias[2]
        else:
            self._statements.append(head)

    @cached_property
    def variables(self) -> list[Declaration]:
        return [declared for statement in self._statements for declared in read_declarations(statement)]

    @cached_property
    def symbols(self) -> frozenset[str]:
        """The names of its variables and functions."""
        return frozenset([*(one.name for one in self.variables), *self.functions, *self.aliases])

    @property
    def kernels(self) -> list[Function]:
        return [
            function for function in self.functions.values() if function.is_kernel and function.is_defined
        ]

    def reachable(self, name: str) -> set[str]:
        """A function's name, and all that it may name. A call through a pointer may reach any other."""
        initialisers = {one.name: one.names for one in self.variables}
        used, waiting = {name}, [name]
        while waiting:
            name = waiting.pop()
            function = self.functions.get(self.aliases.get(name, name))
            new = {function.name, *function.names} if function else initialisers.get(name, set())
            if function and function.callees - self.functions.keys() - self.aliases.keys():
                new = new | self._addresses_taken
            waiting += new - used
            used |= new
        return used

    def shared_variables(self, kernel: Function) -> list[Declaration]:
        """Those that a kernel may use, in the order in which ptxas lays them out."""
        used = self.reachable(kernel.name)
        functions = (self.functions[name] for name in self.declared if name in used)
        inner = [
            one for function in functions for one in function.body.declarations if one.name in function.names
        ]
        exported = [one for one in self.variables if one.linkage and one.name in used]
        others = [one for one in self.variables if not one.linkage and one.name in used]
        return [one for one in [*exported, *inner, *others] if one.space == "shared"]

    @cached_property
    def _addresses_taken(self) -> set[str]:
        statements = (one for function in self.functions.values() for one in function.body.statements)
        named = {name for one in statements if one.words[0] != "call" for name in one.operands.names()}
        named.update(*(one.names for one in self.variables))
        return {name for name in named if name in self.functions and not self.functions[name].is_kernel}

    @property
    def target(self) -> str:
        return self.settings.get("target", "").partition(",")[0].strip()

    def with_settings(self, settings: dict[str, str]) -> str:
        """The text, with other values after `.version` or `.target`."""
        text = self.text
        for name in sorted(settings, key=self._setting_spans.__getitem__, reverse=True):
            start, end = self._setting_spans[name]
            text = f"{text[:start]} {settings[name]}{text[end:]}"
        return text

    def line_at(self, offset: int) -> tuple[int, int, str]:
        """The number of the line that has an offset, the column there, and the line."""
        start, end = self.text.rfind("\n", 0, offset) + 1, self.text.find("\n", offset)
        line = self.text[start : end if end >= 0 else None].rstrip("\r")
        return self.text.count("\n", 0, offset) + 1, offset - start + 1, line
