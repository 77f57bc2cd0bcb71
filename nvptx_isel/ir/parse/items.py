"""Parse the top level of a module."""

from ..body import Body
from ..entities import (
    Alias,
    AttributeGroup,
    Entity,
    Function,
    Item,
    ModuleAsm,
    Nodes,
    Setting,
    TypeAlias,
    TypeDefinition,
    Unread,
    UnreadDeclaration,
    Variable,
)
from ..instructions import Attribute
from ..source import Span
from ..types import MORE, UNKNOWN_TYPE, StructType
from ..values import Node, Value, name_of, quote
from . import plain
from .instructions import InstructionParser, number_after
from .values import is_word, starts_a_type

_KEYWORDS = "define", "declare", "attributes", "target", "source_filename", "module"
_ORDERS_OF_USES = "uselistorder", "uselistorder_bb"
_KINDS_OF_GLOBAL = "global", "constant", "alias", "ifunc"
_FUNCTION_CONSTANTS = "prefix", "prologue", "personality"
_BEFORE_ATTRIBUTES = "unnamed_addr", "local_unnamed_addr", "addrspace"


class ItemParser(InstructionParser):
    def items(self) -> list[Item]:
        """The first has what stands before any entity."""
        items = [Item(Span(self.source, 0, self.start), None)]
        while self.token:
            items.append(self.item())
        return items

    def item(self) -> Item:
        start = self.start
        self.respellings, self.unspellable = [], []
        entity = self._entity()
        return Item(Span(self.source, start, self.start), entity, self.respellings, self.unspellable)

    def _entity(self) -> Entity:
        token = self.token
        if token == "declare" and (line := plain.DECLARATION.match(self.source.text, self.start)):
            self.jump(line.end())
            return UnreadDeclaration(Span(self.source, *line.span(1)), Span(self.source, *line.span()))
        if token in ("define", "declare"):
            return self.function()
        if token in ("target", "source_filename"):
            return self._setting()
        if token == "attributes":
            return self._group()
        if token == "module":
            return self._module_asm()
        if token in _ORDERS_OF_USES:
            while self.token != "{":
                self.skip()
            self.skip()
            return None
        if len(token) < 2 or token[0] not in "@%!$^":
            raise self.expected("a definition, a declaration or metadata of LLVM IR")
        if token[0] == "@":
            return self._global()
        if token[0] == "!":
            return self._nodes()
        name = name_of(self.take())
        self.expect("=")
        if token[0] == "%":
            return self._type_definition(name)
        self.skip()  # `comdat any`, or an entry of a summary.
        self.skip()
        return None

    def _type_definition(self, name: str) -> TypeDefinition | TypeAlias:
        self.expect("type")
        if self.accept("opaque"):
            return TypeDefinition(name, None)
        body = self.type()
        if isinstance(body, StructType):
            return TypeDefinition(name, body)
        self.aliases[name] = body
        return TypeAlias(name, body)

    def _setting(self) -> Setting:
        self.accept("target")
        if self.token not in ("triple", "datalayout", "source_filename"):
            raise self.expected("'triple' or 'datalayout'")
        key = self.take()
        self.expect("=")
        span = self.here()
        return Setting(key, self.string(), span)

    def _group(self) -> AttributeGroup:
        self.take()
        if not self.token.startswith("#"):
            raise self.expected("the number of a group")
        name = self.take()
        self.expect("=")
        self.open("{")
        attributes = self.attributes(_KEYWORDS.__contains__)
        self.close("}")
        return AttributeGroup(name, attributes)

    def _module_asm(self) -> ModuleAsm:
        """LLVM 24 writes one with properties and many lines, and LLVM 22 one for each line."""
        start = self.start
        self.take()
        self.expect("asm")
        has_properties = self.token == "("
        if has_properties:
            self.bracketed()
        lines = [self.string()]
        while self.token.startswith('"'):
            lines.append(self.string())
        span = self.since(start)
        if has_properties or len(lines) > 1:
            self.respellings.append(span.replaced(" ".join(f"module asm {quote(line)}" for line in lines)))
        return ModuleAsm("\n".join(lines), span)

    def _nodes(self) -> Nodes:
        """One node, or a run of plain ones."""
        text, start, found = self.source.text, self.start, dict[str, Node | Unread]()
        end = start
        while node := plain.NODE.match(text, end):
            found[node[1]] = Unread(node[2], Span(self.source, node.start(2) - 1, node.end()))
            end = node.end()
        if found:
            self.jump(end)
            return Nodes(found)
        name = self.take()
        self.expect("=")
        return Nodes({name: self.node()})

    def _global(self) -> Variable | Alias:
        name_span, name = self.here(), name_of(self.take())
        self.expect("=")
        words = self.attributes(lambda word: word in _KINDS_OF_GLOBAL or starts_a_type(word))
        if self.token not in _KINDS_OF_GLOBAL:
            raise self.expected("'global' or 'constant'")
        symbol: Variable | Alias
        if self.take() in ("alias", "ifunc"):
            symbol = Alias(name, name_span, words)
            self.type()
            self.expect(",")
            symbol.constants.append(self.value(self.type() if starts_a_type(self.token) else UNKNOWN_TYPE))
            self._properties()
        else:
            symbol = self._variable(Variable(name, name_span, words))
        symbol.span = self.since(name_span.start)
        return symbol

    def _variable(self, variable: Variable) -> Variable:
        for word in variable.words:
            if word.name == "addrspace" and word.value.isdecimal():
                variable.space = int(word.value[:9])
        start = self.start
        variable.type = self.type()
        if not variable.has("external", "extern_weak"):
            variable.constants.append(self.value(variable.type))
        variable.contents_span = self.since(start)
        variable.align, variable.align_span = self._properties()
        self.attributes(lambda word: True)
        return variable

    def _properties(self) -> tuple[int | None, Span]:
        """What follows a global after commas. Gives its alignment, and where that stands or could."""
        align, span = None, Span(self.source, self.done, self.done)
        while self._has_more():
            if self.accept("align"):
                span = self.here()
                align = self.number()
            elif is_word(self.token):
                self.take()
                if self.token == "(" or self.token.startswith('"'):
                    self.skip()
            else:
                raise self.expected("a property of the global")
        self.attachments()
        return (align, span) if not self.token.startswith(",") else self._properties()

    def function(self) -> Function:
        start, is_defined = self.start, self.take() == "define"
        self._function_metadata()
        words = self.attributes(starts_a_type)
        returns_start, returns = self.start, self.type()
        returns_span = self.since(returns_start)
        if len(self.token) < 2 or self.token[0] != "@":
            raise self.expected("the name of a function")
        name_span = self.here()
        function = Function(name_of(self.take()), name_span, words)
        function.returns, function.returns_span, function.opening_span = returns, returns_span, self.here()
        uses, self.uses = self.uses, None if self.uses is None else []  # A parameter is no use of itself.
        function.arguments, self.uses = self.arguments(), uses
        number = self._name_parameters(function)
        self._function_attributes(function)
        if is_defined:
            self._function_metadata()
        function.body_span = self.here()
        function.body = self.body(number) if is_defined else Body(self.source, self._deferred)
        function.span = self.since(start)
        return function

    def _function_metadata(self) -> None:
        while self.token.startswith("!"):
            self.take()
            self.metadata()

    def _name_parameters(self, function: Function) -> int:
        parameters, number = [], 0
        for argument in function.arguments:
            value = argument.value
            if value.type != MORE:
                parameters.append(value if value.text else Value(value.type, "local", f"%{number}"))
                number = number_after(parameters[-1].text, number)
        function.parameters = tuple(parameters)
        return number

    def _function_attributes(self, function: Function) -> None:
        def is_next(word: str) -> bool:
            return word in _KEYWORDS or word in _ORDERS_OF_USES or word in _FUNCTION_CONSTANTS

        end = self.done
        attributes: list[Attribute] = self.attributes(is_next)
        while self.token in _FUNCTION_CONSTANTS:
            self.take()
            function.constants.append(self.typed_value())
        for attribute in attributes:
            if attribute.name in _BEFORE_ATTRIBUTES:
                end = attribute.span.end
        function.attributes, function.attributes_span = attributes, Span(self.source, end, end)
