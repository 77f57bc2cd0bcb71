"""Parse types, values, metadata and lists of arguments."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache

from .. import float_bits
from ..entities import Unspellable
from ..instructions import Argument, Attribute
from ..source import Edit, Source, Span
from ..types import (
    FLOAT_BITS,
    METADATA,
    MORE,
    UNKNOWN_TYPE,
    ArrayType,
    FloatType,
    FunctionType,
    IntegerType,
    NamedType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from ..values import Node, Operation, Value, integer, name_of, splat, unquote, zero
from . import newer
from .cursor import Cursor, Malformed

CASTS = frozenset(
    [
        "trunc",
        "zext",
        "sext",
        "fptrunc",
        "fpext",
        "fptoui",
        "fptosi",
        "uitofp",
        "sitofp",
        "ptrtoint",
        "ptrtoaddr",
        "inttoptr",
        "bitcast",
        "addrspacecast",
    ]
)
_EXPRESSIONS = CASTS.union(
    [
        "getelementptr",
        "add",
        "sub",
        "mul",
        "shl",
        "lshr",
        "ashr",
        "and",
        "or",
        "xor",
        "icmp",
        "fcmp",
        "select",
        "extractelement",
        "insertelement",
        "shufflevector",
        "ptrauth",
    ]
)
_WRAPPERS = "dso_local_equivalent", "no_cfi"
_VALUE_WORDS = _EXPRESSIONS.union(
    ["true", "false", "null", "none", "undef", "poison", "zeroinitializer", "splat", "blockaddress", "asm"],
    _WRAPPERS,
)
_SIZELESS_TYPES = "void", "metadata", "label", "token", "x86_amx", "x86_mmx"
_TYPE_ATTRIBUTES = "byval", "byref", "sret", "elementtype", "inalloca", "preallocated"
_TAKE_A_NUMBER = "align", "cc"
_TAKE_A_STRING = "section", "partition", "gc", "code_model"
_SPECIAL_ATTRIBUTES = frozenset([*_TAKE_A_NUMBER, *_TAKE_A_STRING, *newer.HINTS, "denormal_fpenv"])
"""The others are just a word, unless a bracket or an equals sign follows."""
_TYPE_SUFFIXES = "*", "(", "addrspace"
_CLOSERS = {"[": "]", "{": "}", "<": ">"}
_MOST_BITS = 1 << 23

_INTEGER_TYPE = re.compile(r"[ib][1-9]\d{0,6}", re.A)
_WORD = re.compile(r"(?![usf]0x)[a-zA-Z_]\w*", re.A)
_INTEGER = re.compile(r"(-?\d{1,4000})|([us])0x([0-9a-fA-F]+)", re.A)
_ITEM_OF_LIST = re.compile(r"(?:[^(),]++|\([^()]*+\))*+(?=[,)])")
_REST_OF_LIST = re.compile(r"((?:[^()]++|\([^()]*+\))*+)\)")


@lru_cache(maxsize=4096)
def is_word(token: str) -> bool:
    return bool(_WORD.fullmatch(token))


@lru_cache(maxsize=4096)
def starts_a_type(token: str) -> bool:
    if token[:1] in ("%", "[", "{", "<") or token.partition(" ")[0] in ("ptr", "target"):
        return True
    return token in FLOAT_BITS or token in _SIZELESS_TYPES or bool(_INTEGER_TYPE.fullmatch(token))


@lru_cache(maxsize=4096)
def parse_type(text: str) -> Type:
    """A type that is known to be well formed, such as one from a table."""
    if text.startswith("ptr addrspace("):
        return PointerType(int(text.removeprefix("ptr addrspace(").removesuffix(")")))
    # With two spaces the type is not one token, and is read piece by piece.
    return ValueParser(Source(text.replace(" x ", "  x ").replace("{ ", "{  "), "")).type()


class ValueParser(Cursor):
    def __init__(self, source: Source, start: int = 0, aliases: Mapping[str, Type] = {}) -> None:
        super().__init__(source, start)
        self.aliases = dict(aliases)
        """The named types that are no structs. Each reads as the type that it stands for."""
        self.respellings: list[Edit] = []
        self.unspellable: list[Unspellable] = []
        self.uses: list[tuple[str, Span]] | None = None
        """If it is a list, it gets every use of a value's name."""
        self._types: dict[str, Type] = {}
        self._arguments: dict[str, Argument] = {}

    def lacks(self, word: str, wording: tuple[str, str], span: Span) -> None:
        message = f"LLVM 22 lacks {wording[0].format(word)}, and has no exact equivalent"
        self.unspellable.append(Unspellable("newer-ir", message, span, (wording[1],)))

    def string(self) -> str:
        if len(self.token) < 2 or self.token[0] != '"' or self.token[-1] != '"':
            raise self.expected("a string")
        return unquote(self.take())

    def address_space(self) -> int:
        self.expect("addrspace")
        self.expect("(")
        if self.token.startswith('"'):  # These stand for spaces of the data layout, which are all 0.
            self.string()
            space = 0
        else:
            space = self.number()
        self.expect(")")
        return space

    def type(self) -> Type:
        """A typed pointer reads as `ptr`."""
        type_ = self._types.get(self.token)
        if type_ is not None:
            self.take()
        elif self.token in _CLOSERS:
            type_ = self._type_in_brackets()
        else:
            type_ = self._simple_type()
        while self.token in _TYPE_SUFFIXES:
            if self.token == "(":
                type_ = FunctionType(type_, [argument.value.type for argument in self.arguments()])
                continue
            space = self.address_space() if self.token == "addrspace" else 0
            if not self.accept("*") and type_ != "ptr":
                raise self.expected("'*'")
            type_ = PointerType(space)
        return type_

    def _simple_type(self) -> Type:
        token, span = self.token, self.here()
        if not starts_a_type(token) or token == "%":
            raise self.expected("a type")
        self.take()
        type_: Type
        if token == "target":
            return Type(f"target({' '.join(self.bracketed())})")
        if token[0] == "%":
            type_ = self.aliases.get(name_of(token)) or NamedType(name_of(token))
        elif " " in token:
            type_ = parse_type(token)
        elif token == "ptr":
            type_ = PointerType()
        elif token in FLOAT_BITS:
            type_ = FloatType(token)
        elif token in _SIZELESS_TYPES:
            type_ = Type(token)
        elif int(token[1:]) > _MOST_BITS:
            raise Malformed(f"an integer has at most {_MOST_BITS} bits", span)
        else:
            type_ = IntegerType(int(token[1:]))
            if token[0] == "b":
                self.lacks(token, newer.BYTE_TYPE, span)
        self._types[token] = type_
        return type_

    def _type_in_brackets(self) -> Type:
        bracket = self.token
        self.open(bracket)
        type_: Type
        if bracket == "{":
            members = []
            while self.token != "}":
                members.append(self.type())
                if not self.accept(","):
                    break
            type_ = StructType(members)
        elif self.token.startswith("{"):
            inside = self.type()
            if bracket != "<" or not isinstance(inside, StructType):
                raise self.expected("a number")
            type_ = StructType(inside.members, is_packed=True)
        else:
            if self.accept("vscale"):
                self.expect("x")
            count = self.number()
            self.expect("x")
            type_ = ArrayType(count, self.type()) if bracket == "[" else VectorType(count, self.type())
        self.close(_CLOSERS[bracket])
        return type_

    def typed_value(self) -> Value:
        return self.value(self.type())

    def value(self, type_: Type) -> Value:
        token = self.token
        sigil = token[:1]
        if sigil in ("%", "@") and len(token) > 1:
            name = name_of(token)
            if self.uses is not None:
                self.uses.append((name, self.here()))
            self.take()
            return Value(type_, "local" if sigil == "%" else "global", name)
        if type_ == METADATA:
            return self.metadata()
        if token in _CLOSERS:
            return self._aggregate(type_)
        if token in _EXPRESSIONS:
            return self._expression(type_)
        if token in _VALUE_WORDS:
            return self._named_constant(type_)
        if isinstance(type_, IntegerType):
            return self._integer(type_)
        if isinstance(type_, FloatType):
            return self._float(type_)
        if token.startswith('c"'):
            return Value(type_, "bytes", self.take())
        if _INTEGER.fullmatch(token):
            raise Malformed(f"an integer constant cannot have the type {type_[:80]}", self.here())
        raise self.expected("a value")

    def _integer(self, type_: Type) -> Value:
        literal = _INTEGER.fullmatch(self.token)
        if not literal:
            raise self.expected(f"a value of type {type_}")
        self.take()
        number = int(literal[1]) if literal[1] else int(literal[3], 16)
        if literal[2] == "s" and number:  # LLVM takes the highest set bit of an `s0x` literal as its sign.
            number -= 1 << number.bit_length()
        return integer(type_, number)

    def _float(self, type_: Type) -> Value:
        start = self.start
        if not float_bits.is_literal(self.token):
            raise self.expected(f"a value of type {type_}")
        literal = self.take()
        if literal.endswith("nan") and self.token == "(":
            literal += f"({''.join(self.bracketed())})"
        try:
            bits, older = float_bits.read(type_, literal)
        except float_bits.Unfit as problem:
            self.unspellable.append(
                Unspellable("syntax", f"this {type_} literal {problem}", self.since(start))
            )
            return zero(type_)
        if older != literal:
            self.respellings.append(self.since(start).replaced(older))
        return Value(type_, "float", older, None, bits)

    def _named_constant(self, type_: Type) -> Value:
        word, span = self.token, self.here()
        self.take()
        if word in ("undef", "poison"):
            return Value(type_, "undefined", word)
        if word == "zeroinitializer":
            return zero(type_)
        if word == "null":
            return Value(type_, "zero", word)
        if word in ("true", "false"):
            if type_ != "i1":
                raise Malformed(f"{word} is an i1, not a value of type {type_[:80]}", span)
            return integer(type_, word == "true")
        if word == "splat":
            self.open("(")
            lane = self.value(self.type())
            self.close(")")
            return splat(type_, lane)
        if word in _WRAPPERS:
            if not self.token.startswith("@"):
                raise self.expected("a function")
            wrapped = self.value(type_)
            return Value(type_, "other", f"{word} {wrapped.text}", parts=(wrapped,))
        inside = f"({' '.join(self.bracketed())})" if word == "blockaddress" else ""
        return Value(type_, "other", word + inside)

    def _aggregate(self, type_: Type) -> Value:
        brackets = [self.token]
        self.open(self.token)
        if brackets == ["<"] and self.token == "{":
            brackets.append(self.take())
        closers, members = [_CLOSERS[bracket] for bracket in reversed(brackets)], []
        while self.token != closers[0]:
            members.append(self.value(self.type()))
            if not self.accept(","):
                break
        if len(closers) > 1:
            self.expect("}")
        self.close(closers[-1])
        text = "".join([*brackets, ", ".join(map(str, members)), *closers])
        return Value(type_, "aggregate", text, parts=tuple(members))

    def _expression(self, type_: Type) -> Value:
        opcode, flags = self.take(), []
        while is_word(self.token):
            start, flag = self.start, self.take()
            if flag == "inrange":
                flag += f"({''.join(self.bracketed())})"
            if opcode in newer.OLDER_FLAGS:
                self.respellings.append(self.since(start).replaced(""))
            else:
                flags.append(flag)
        self.open("(")
        element, operands = UNKNOWN_TYPE, []
        if opcode == "getelementptr":
            element = self.type()
            self.expect(",")
        while True:
            operands.append(self.value(self.type()))
            if opcode in CASTS or not self.accept(","):
                break
        inside = ", ".join([element, *map(str, operands)] if element else map(str, operands))
        if opcode in CASTS:
            self.expect("to")
            result = self.type()
            inside, type_ = f"{inside} to {result}", type_ or result
        self.close(")")
        operation = Operation(opcode, tuple(flags), type_, tuple(operands), element)
        text = f"{' '.join([opcode, *flags])} ({inside})"
        return Value(type_, "expression", text, parts=operation.operands, made=operation)

    def metadata(self) -> Value:
        """A reference, a string, a node in place, or a value with its type."""
        token, start = self.token, self.start
        if token.startswith('!"'):
            return Value(METADATA, "string", self.take())
        if token[1:].isdecimal() and token[0] == "!":
            return Value(METADATA, "metadata", self.take())
        if token == "!" and self.peek().startswith('"'):
            return Value(METADATA, "string", self.take() + self.take())
        if token.startswith("!") or token == "distinct":
            node = self.node()
            return Value(METADATA, "metadata", self.source.text[start : self.done], made=node)
        if token == "null":
            return Value(METADATA, "other", self.take())
        type_ = self.type()
        if type_ == METADATA:
            raise self.expected("a value")
        value = self.value(type_)
        return Value(METADATA, "metadata", str(value), value.integer, parts=(value,))

    def node(self) -> Node:
        self.accept("distinct")
        if not self.token.startswith("!"):
            raise self.expected("metadata")
        first, node = self.start, Node(self.take()[1:])
        opener, closer = "()" if node.kind else "{}"
        self.open(opener)
        while self.token != closer:
            start, label = self.start, self.take()[:-1] if self.token.endswith(":") else ""
            is_metadata = self.token[:1] == "!" or self.token == "distinct" or starts_a_type(self.token)
            value = self.metadata() if not node.kind or (is_metadata and self.token != "{") else self._words()
            if label:
                node.fields[label], node.spans[label] = value, self.since(start)
            else:
                node.items.append(value)
            if not self.accept(","):
                break
        self.close(closer)
        node.span = self.since(first)
        return node

    def _words(self) -> Value:
        """A field of debug information that is a string, a number or some flags."""
        start = self.start
        while self.token not in (",", ")"):
            self.skip()
        text = self.source.text[start : self.done]
        if text.isdecimal() and len(text) < 20:
            return Value(METADATA, "integer", text, int(text))
        return Value(METADATA, "string" if text.startswith('"') and text.endswith('"') else "other", text)

    def attributes(self, is_next: Callable[[str], bool]) -> list[Attribute]:
        """Those up to the first word that `is_next` takes for the start of something else."""
        found: list[Attribute] = []
        while True:
            token = self.token
            if is_word(token):
                if is_next(token):
                    return found
                found += self._keyword_attribute()
            elif token[:1] == "#" and token[1:].isdecimal():
                found.append(Attribute(token, "", self.here()))
                self.take()
            elif token[:1] == '"' and token[-1] != ":":
                start = self.start
                name = f'"{self.string()}"'
                value = self.string() if self.accept("=") else ""
                found.append(Attribute(name, value, self.since(start)))
            else:
                return found

    def _keyword_attribute(self) -> list[Attribute]:
        start, end = self.found.span(1)
        name = self.take()
        if name not in _SPECIAL_ATTRIBUTES and self.token not in ("(", "="):
            return [Attribute(name, "", Span(self.source, start, end))]
        value = ""
        tokens = []
        if self.token == "(" and name in _TYPE_ATTRIBUTES:
            self.open("(")
            value = self.type()
            self.close(")")
        elif name == "align" and self.accept("("):
            value = str(self.number())
            self.expect(")")
        elif self.token == "(":
            tokens = self.bracketed()
            value = "".join(tokens)
        elif self.accept("=") or name in _TAKE_A_NUMBER:
            value = str(self.number())
        elif name in _TAKE_A_STRING:
            value = self.string()
        span = self.since(start)
        if name == "denormal_fpenv":
            return self._denormal_modes(tokens, span)
        older = newer.older_attribute(name, tokens)
        if older is not None:
            self.respellings.append(span.replaced(older))
        return [Attribute(name, value, span)]

    def _denormal_modes(self, tokens: list[str], span: Span) -> list[Attribute]:
        modes = newer.denormal_modes(tokens)
        if modes is None:
            message = "LLVM 22 lacks this denormal_fpenv"
            self.unspellable.append(Unspellable("newer-ir", message, span, (newer.MODES_ADVICE,)))
            return []
        self.respellings.append(span.replaced(" ".join(f'{name}="{mode}"' for name, mode in modes.items())))
        return [Attribute(name, mode, span) for name, mode in modes.items()]

    def arguments(self) -> tuple[Argument, ...]:
        """A list in round brackets. Each value may be left out, as in a declaration."""
        rest = _REST_OF_LIST.match(self.source.text, self.found.end()) if self.token == "(" else None
        if rest and (known := self.known_arguments(rest[1])):
            self.jump(rest.end())
            return known
        self.open("(")
        found = []
        while self.token != ")":
            found.append(self._argument())
            if not self.accept(","):
                break
        self.close(")")
        return tuple(found)

    def known_arguments(self, text: str) -> tuple[Argument, ...]:
        """Those of a list, if all were read before. No part of an item is an item, so commas will do."""
        try:
            return tuple(map(self._arguments.__getitem__, text.split(",")))
        except KeyError:
            return ()

    def _argument(self) -> Argument:
        item = _ITEM_OF_LIST.match(self.source.text, self.done)
        if item and item[0] in self._arguments:
            self.jump(item.end())
            return self._arguments[item[0]]
        base, start, noted = self.done, self.start, len(self.respellings) + len(self.unspellable)
        type_ = MORE if self.accept("...") else self.type()
        type_end, attributes = self.done, {}
        if self.token[:1] != "%" and type_ != METADATA:
            attributes = {one.name: one.value for one in self.attributes(_VALUE_WORDS.__contains__)}
        if self.token in (",", ")"):
            value_start, value = self.done, Value(type_, "other", "")
        else:
            value_start, value = self.start, self.metadata() if type_ == METADATA else self.value(type_)
        argument = Argument(
            value,
            attributes,
            start - base,
            type_end - base,
            value_start - base,
            self.done - base,
            self.start - base,
        )
        if noted == len(self.respellings) + len(self.unspellable) and self.uses is None:
            self._arguments[self.source.text[base : self.start]] = argument
        return argument
