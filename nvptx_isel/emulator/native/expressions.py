"""Translate the expressions of a native function."""

import ast
import builtins
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, get_args, get_origin, get_type_hints

from . import operators, primitives
from .builder import Builder, Constant, Operand, Place, Tables, Unsupported, Value
from .functions import NativeFunction
from .types import BOOL, CACHE_LINE, INT, NONE, STRUCTS, Stored, Type, element_bytes, stored_as, tuple_of

_BUILT_IN: dict[object, Callable[..., Value]] = {
    min: operators.smaller,
    max: operators.larger,
    abs: operators.absolute,
    int: operators.to_int,
    float: operators.to_float,
    bool: Builder.truth,
}


class Signature(NamedTuple):
    """Of a function in the library. One that may raise also returns whether it has."""

    symbol: str
    parameters: tuple[Type, ...]
    result: Type
    may_raise: bool

    @property
    def returned(self) -> Type:
        if not self.may_raise:
            return self.result
        return BOOL if self.result == NONE else tuple_of([self.result, BOOL])


class Library(Protocol):
    tables: Tables
    python_calls: list[Any]

    def translate(self, function: NativeFunction, types: dict[str, Any]) -> Signature:
        """`types` has the arguments of its parameters that are types."""


class Expressions:
    def __init__(self, library: Library, function: NativeFunction, types: dict[str, Any]) -> None:
        self.library = library
        self.builder = Builder(library.tables)
        self.variables: dict[str, Place] = {}
        self.constants = {
            **vars(builtins),
            **STRUCTS,
            **function.source.__globals__,
            **function.closure,
            **types,
        }

    def operand(self, node: ast.expr) -> Operand:
        method = getattr(self, f"_{type(node).__name__.lower()}", None)
        if not method:
            raise Unsupported(type(node).__name__)
        result: Operand = method(node)
        return result

    def value(self, node: ast.expr) -> Value:
        return self.builder.natural(self.operand(node))

    def known(self, node: ast.expr) -> Any:
        operand = self.operand(node)
        if not isinstance(operand, Constant):
            raise Unsupported(f"{ast.unparse(node)} must be a constant")
        return operand.value

    def _constant(self, node: ast.Constant) -> Operand:
        return Constant(node.value)

    def _name(self, node: ast.Name) -> Operand:
        if node.id in self.variables:
            return self.builder.load(self.variables[node.id])
        return Constant(self.constants[node.id])

    def _tuple(self, node: ast.Tuple) -> Operand:
        parts = map(self.operand, node.elts)
        return Constant(tuple(part.value if isinstance(part, Constant) else part for part in parts))

    # Fields and elements.

    def field(self, struct: Value, name: str) -> Place:
        if struct.type.kind != "struct":
            raise Unsupported(f"a {struct.type.kind} has no field {name}")
        field = struct.type.of.layout().fields[name]
        return Place(self.builder.offset(struct.text, field.offset), field.stored, field.name)

    def element(self, array: Value, index: Operand) -> Place:
        stored = array.type.of
        size = element_bytes(stored)
        if array.type.kind == "list":
            return self._list_place(array, "place", index)
        address = self.builder.offset(array.text, self.builder.convert(index, INT).text, size)
        return Place(address, stored, "elements")

    def _list_place(self, items: Value, method: str, argument: Operand) -> Place:
        size = Constant(element_bytes(items.type.of))
        address = self.call_native(getattr(_header(items).type.of, method), [_header(items), argument, size])
        return Place(self.builder.as_pointer(address, items.type).text, items.type.of, "elements")

    def length(self, items: Value) -> Value:
        return self.builder.load(self.field(_header(items), "length"))

    def _attribute(self, node: ast.Attribute) -> Operand:
        owner = self.operand(node.value)
        if isinstance(owner, Constant):
            return Constant(getattr(owner.value, node.attr))
        return self.builder.load(self.field(owner, node.attr))

    def _subscript(self, node: ast.Subscript) -> Operand:
        array = self.operand(node.value)
        index = self.operand(node.slice)
        if isinstance(array, Constant) and isinstance(index, Constant):
            return Constant(array.value[index.value])
        if isinstance(array, Constant):
            array = self._table(array.value)
        return self.builder.load(self.element(array, index))

    def _table(self, numbers: tuple[float, ...]) -> Value:
        stored = stored_as(float if isinstance(numbers[0], float) else int)
        known = self.library.tables.globals
        name = f"@table.{len(known)}"
        items = ", ".join(self.builder.convert(Constant(number), stored.type).typed for number in numbers)
        known.append(f"{name} = private unnamed_addr constant [{len(numbers)} x {stored.llvm}] [{items}]")
        return Value(Type("pointer", "ptr", stored), name)

    # Operators.

    def _binop(self, node: ast.BinOp) -> Operand:
        return operators.binary(
            self.builder, type(node.op), self.operand(node.left), self.operand(node.right)
        )

    def _unaryop(self, node: ast.UnaryOp) -> Operand:
        return operators.unary(self.builder, type(node.op), self.operand(node.operand))

    def _compare(self, node: ast.Compare) -> Operand:
        """Every operand of a chain is evaluated."""
        left = self.operand(node.left)
        result: Operand = Constant(True)
        for kind, comparator in zip(node.ops, node.comparators, strict=True):
            right = self.operand(comparator)
            if isinstance(kind, ast.In | ast.NotIn):
                test = self._membership(left, right)
                test = test if isinstance(kind, ast.In) else operators.unary(self.builder, ast.Not, test)
            else:
                test = operators.binary(self.builder, type(kind), left, right)
            result = operators.binary(self.builder, ast.BitAnd, result, test)
            left = right
        return result

    def _membership(self, item: Operand, choices: Operand) -> Operand:
        assert isinstance(choices, Constant)
        result: Operand = Constant(False)
        for choice in choices.value:
            is_equal = operators.binary(self.builder, ast.Eq, item, as_operand(choice))
            result = operators.binary(self.builder, ast.BitOr, result, is_equal)
        return result

    def _boolop(self, node: ast.BoolOp) -> Operand:
        """The result is a `bool`."""
        builder = self.builder
        end = builder.fresh("decided")
        is_or = isinstance(node.op, ast.Or)
        incoming = []
        for part in node.values[:-1]:
            test = builder.truth(self.operand(part))
            incoming.append(f"[{str(is_or).lower()}, %{builder.block}]")
            onward = builder.fresh("next")
            builder.branch(test, end if is_or else onward, onward if is_or else end, onward)
        last = builder.truth(self.operand(node.values[-1]))
        incoming.append(f"[{last.text}, %{builder.block}]")
        builder.jump(end, end)
        return builder.compute(BOOL, f"phi i1 {', '.join(incoming)}")

    def _ifexp(self, node: ast.IfExp) -> Operand:
        builder = self.builder
        test = self.operand(node.test)
        if isinstance(test, Constant):
            return self.operand(node.body if test.value else node.orelse)
        yes, yes_end, no, end = (builder.fresh(name) for name in ("yes", "yes_end", "no", "chosen"))
        builder.branch(builder.truth(test), yes, no, yes)
        first = self.operand(node.body)
        builder.jump(yes_end, no)
        second = self.operand(node.orelse)
        type_ = operators.common_type(builder, first, second)
        from_no = f"[{builder.convert(second, type_).text}, %{builder.block}]"
        builder.jump(end, yes_end)
        from_yes = f"[{builder.convert(first, type_).text}, %{builder.block}]"
        builder.jump(end, end)
        return builder.compute(type_, f"phi {type_.llvm} {from_yes}, {from_no}")

    # Calls.

    def _call(self, node: ast.Call) -> Operand:
        callee, receiver = self.callee(node.func)
        if self._is_python(callee):
            return self.call_python(node, callee, receiver)
        arguments = [*receiver, *map(self.operand, node.args)]
        if isinstance(callee, NativeFunction):
            named = {keyword.arg: self.operand(keyword.value) for keyword in node.keywords}
            arguments += [named[name] for name in list(callee.parameters)[len(arguments) :]]
            return self.call_native(callee, arguments)
        if isinstance(callee, Value):
            parameters, returned = callee.type.of
            return self.call_symbol(Signature(callee.text, parameters, returned, may_raise=True), arguments)
        if isinstance(callee, str):
            return self._list_method(callee, *arguments)
        if callee in _BUILT_IN:
            return _BUILT_IN[callee](self.builder, *arguments)
        return self._special(callee, *arguments)

    def callee(self, node: ast.expr) -> tuple[Any, list[Operand]]:
        """What is called, and the object whose method it is. A list's method is given by its name."""
        if not isinstance(node, ast.Attribute):
            operand = self.operand(node)
            return (operand.value if isinstance(operand, Constant) else operand), []
        owner = self.operand(node.value)
        if isinstance(owner, Constant):
            return getattr(owner.value, node.attr), []
        if owner.type.kind == "list":
            return node.attr, [owner]
        if owner.type.kind == "struct" and node.attr in owner.type.of.layout().fields:
            return self.builder.load(self.field(owner, node.attr)), []
        return getattr(owner.type.of, node.attr), [owner]

    def _is_python(self, callee: Any) -> bool:
        if isinstance(callee, NativeFunction | Value | str) or callee in _BUILT_IN or callee is len:
            return False
        return bool(callee.__module__ != primitives.__name__)

    def call_native(self, function: Any, arguments: list[Operand]) -> Operand:
        types = {}
        values = []
        for (name, annotation), argument in zip(function.parameters.items(), arguments, strict=True):
            if get_origin(annotation) is type and isinstance(argument, Constant):
                types[name] = argument.value
            else:
                values.append(argument)
        return self.call_symbol(self.library.translate(function, types), values)

    def call_symbol(self, signature: Signature, arguments: list[Operand]) -> Operand:
        builder = self.builder
        pairs = zip(arguments, signature.parameters, strict=True)
        given = ", ".join(builder.convert(argument, type_).typed for argument, type_ in pairs)
        text = f"call {signature.returned.llvm} {signature.symbol}({given})"
        if signature.returned == NONE:
            builder.emit(text)
            return Constant(None)
        returned = builder.compute(signature.returned, text)
        if not signature.may_raise:
            return returned
        if signature.result == NONE:
            builder.unwind_if(returned)
            return Constant(None)
        builder.unwind_if(builder.compute(BOOL, f"extractvalue {returned.typed}, 1"))
        return builder.compute(signature.result, f"extractvalue {returned.typed}, 0")

    def _list_method(self, name: str, items: Any, *arguments: Operand) -> Operand:
        if name == "truncate":
            return self.call_native(_header(items).type.of.truncate, [_header(items), *arguments])
        place = self._list_place(items, "new_place", arguments[0])
        if name == "add":
            return self.builder.load(place)
        self.builder.store(place, arguments[1])
        return Constant(None)

    def _special(self, callee: object, first: Any, second: Any = None) -> Operand:
        builder = self.builder
        if callee is len:
            return self.length(first) if isinstance(first, Value) else Constant(len(first.value))
        if callee is primitives.address_of:
            return builder.as_word(first)
        stored = stored_as(first.value)
        array = Type("pointer", "ptr", stored)
        if callee is primitives.pointer:
            return builder.as_pointer(second, array)
        if callee is primitives.temporary_array:
            return Value(array, builder.slot(f"[{second.value * element_bytes(stored)} x i8]", CACHE_LINE))
        if callee is primitives.reference:
            return builder.as_pointer(second, stored.type)
        size = element_bytes(stored._replace(is_inline=stored.type.kind == "struct"))
        if callee is primitives.size_of:
            return Constant(size)
        slot = builder.slot(f"[{size} x i8]")
        if callee is primitives.local_copy:
            builder.emit(
                f"call void @llvm.memcpy.p0.p0.i64(ptr {slot}, {second.typed}, i64 {size}, i1 false)"
            )
        else:
            assert callee is primitives.temporary, callee
            builder.emit(f"call void @llvm.memset.p0.i64(ptr {slot}, i8 0, i64 {size}, i1 false)")
        return Value(stored.type, slot)

    # Calls of Python. `python_calls.py` has the form of their descriptions.

    def call_python(
        self, node: ast.Call, callee: Any, receiver: list[Operand], raises: bool = False
    ) -> Operand:
        builder = self.builder
        words: list[Value] = []
        description = self._describe_call(node, callee, receiver, words)
        result = NONE if raises else stored_as(get_type_hints(callee, localns=STRUCTS).get("return")).type
        buffer = builder.slot(f"[{len(words) + 1} x i64]")
        for position, word in enumerate(words):
            builder.emit(f"store {word.typed}, ptr {builder.offset(buffer, position, 8)}")
        calls = self.library.python_calls
        calls.append(["raise", description] if raises else ["result", description, type_name(result)])
        builder.unwind_if(builder.compute(BOOL, f"call i1 @call_python(i64 {len(calls) - 1}, ptr {buffer})"))
        if result == NONE:
            return Constant(None)
        return builder.from_word(builder.compute(INT, f"load i64, ptr {buffer}"), result)

    def _describe_call(self, node: ast.Call, callee: Any, receiver: list[Operand], words: list[Value]) -> Any:
        if receiver:
            function = ["attribute", self._describe_operand(receiver[0], words), callee.__name__]
        else:
            function = ["global", callee.__module__, callee.__qualname__]
        arguments = [self._describe(argument, words) for argument in node.args]
        keywords = {keyword.arg: self._describe(keyword.value, words) for keyword in node.keywords}
        return ["call", function, arguments, keywords]

    def _describe(self, node: ast.expr, words: list[Value]) -> Any:
        if isinstance(node, ast.JoinedStr):
            return ["join", [self._describe(part, words) for part in node.values]]
        if isinstance(node, ast.FormattedValue):
            how = self._describe(node.format_spec, words) if node.format_spec else ["constant", ""]
            return ["format", self._describe(node.value, words), how]
        if isinstance(node, ast.Call) and not isinstance(node.func, ast.Attribute):
            callee, receiver = self.callee(node.func)
            if self._is_python(callee):
                return self._describe_call(node, callee, receiver, words)
        return self._describe_operand(self.operand(node), words)

    def _describe_operand(self, operand: Operand, words: list[Value]) -> Any:
        if isinstance(operand, Constant):
            return ["constant", operand.value]
        words.append(self.builder.as_word(operand))
        return ["word", len(words) - 1, type_name(operand.type)]


def _header(items: Value) -> Value:
    return Value(Type("struct", "ptr", STRUCTS["ListHeader"]), items.text)


def as_operand(part: Any) -> Operand:
    """An item of a tuple."""
    return part if isinstance(part, Value) else Constant(part)


def type_name(type_: Type) -> str:
    return str(type_.of.__name__) if type_.kind == "struct" else type_.kind


def type_variables(function: NativeFunction, types: dict[str, Any]) -> dict[object, object]:
    return {get_args(function.parameters[name])[0]: value for name, value in types.items()}


def variable_of(type_: Type) -> Stored:
    return Stored(type_, type_.llvm)
