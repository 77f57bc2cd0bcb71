"""Translate some exported functions, and all that they call, to one module of LLVM IR."""

import ast
from functools import cache
from pathlib import Path
from typing import Any

from .builder import Builder, Constant, Tables, Value
from .expressions import Expressions, Signature, type_variables
from .functions import NativeFunction
from .primitives import C_LIBRARY
from .statements import Statements
from .types import BOOL, INT, NONE, stored_as

_CALL_PYTHON = """
@interpreter = global ptr null
define internal i1 @call_python(i64 %number, ptr %words) cold noinline {
  %function = load ptr, ptr @interpreter
  %status = call i32 %function(i64 %number, ptr %words)
  %has_failed = icmp ne i32 %status, 1
  ret i1 %has_failed
}
"""


@cache
def _definitions(file: str) -> dict[int, ast.FunctionDef]:
    """By the line of their first decorator."""
    nodes = ast.walk(ast.parse(Path(file).read_bytes()))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    return {node.decorator_list[0].lineno: node for node in functions if node.decorator_list}


class Translation:
    """The exported function at position n is `@exported.n`."""

    def __init__(self, exported: list[NativeFunction]) -> None:
        self.tables = Tables()
        self.python_calls: list[Any] = []
        self._signatures: dict[object, Signature] = {}
        self._unfinished: set[object] = set()
        self._recursive: set[object] = set()
        self._functions: list[str] = []
        for position, function in enumerate(exported):
            self._export(function, f"@exported.{position}")

    @property
    def text(self) -> str:
        strings = f"@strings = global [{len(self.tables.strings) + 1} x ptr] zeroinitializer"
        parts = [C_LIBRARY, _CALL_PYTHON, strings, *self.tables.globals, *self._functions]
        return "\n".join([*parts, *self.tables.metadata()])

    def translate(self, function: NativeFunction, types: dict[str, Any]) -> Signature:
        key = function, *types.values()
        if key in self._unfinished:
            self._recursive.add(key)
        if key in self._signatures:
            return self._signatures[key]
        variables = type_variables(function, types)
        names = [name for name in function.parameters if name not in types]
        signature = Signature(
            f'@"{function.source.__qualname__}.{len(self._signatures)}"',
            tuple(stored_as(function.parameters[name], variables).type for name in names),
            stored_as(function.annotations["return"], variables).type,
            may_raise=not function.body,
        )
        self._signatures[key] = signature
        if function.body:
            self._define(signature, names, function.attributes, [function.body])
            return signature
        self._unfinished.add(key)
        statements = self._body(function, types, signature, names)
        self._unfinished.remove(key)
        signature = signature._replace(may_raise=statements.builder.may_raise or key in self._recursive)
        result = statements.builder.load(statements.result) if statements.result else None
        self._define(signature, names, function.attributes, _finished(statements.builder, signature, result))
        self._signatures[key] = signature
        return signature

    def _body(
        self, function: NativeFunction, types: dict[str, Any], signature: Signature, names: list[str]
    ) -> Statements:
        statements = Statements(Expressions(self, function, types), signature.result)
        for name, type_ in zip(names, signature.parameters, strict=True):
            statements.bind(name, Value(type_, f"%{name}"))
        code = function.source.__code__
        try:
            statements.translate(_definitions(code.co_filename)[code.co_firstlineno].body)
        except SyntaxError as error:
            raise SyntaxError(f"{function.name}, {error}") from error.__cause__
        statements.builder.jump("leave.", "leave.")
        return statements

    def _define(
        self,
        signature: Signature,
        names: list[str],
        attributes: str,
        lines: list[str],
        linkage: str = "internal",
    ) -> None:
        pairs = zip(signature.parameters, names, strict=True)
        parameters = ", ".join(f"{type_.llvm} %{name}" for type_, name in pairs)
        head = (
            f"define {linkage} {signature.returned.llvm} "
            f"{signature.symbol}({parameters}) nounwind {attributes}"
        )
        self._functions.append("\n".join([head + " {", *lines, "}"]))

    def _export(self, function: NativeFunction, symbol: str) -> None:
        """A handler gets the form that calls through a field expect. An entry takes an array of words, with
        its arguments and then room for its result.
        """
        inner = self.translate(function, {})
        expressions = Expressions(self, function, {})
        builder = expressions.builder
        if not function.is_entry:
            names = list(function.parameters)
            arguments = [
                Value(type_, f"%{name}") for name, type_ in zip(names, inner.parameters, strict=True)
            ]
            result = expressions.call_symbol(inner, list(arguments))
            outer = inner._replace(symbol=symbol, may_raise=True)
            self._define(outer, names, "", _finished(builder, outer, result), "external")
            return
        words = builder.as_pointer(Value(INT, "%words"), INT).text
        places = [builder.offset(words, position, 8) for position in range(len(inner.parameters) + 1)]
        given = (builder.compute(INT, f"load i64, ptr {place}") for place in places)
        pairs = zip(inner.parameters, given, strict=False)
        result = expressions.call_symbol(inner, [builder.from_word(word, type_) for type_, word in pairs])
        if isinstance(result, Value):
            builder.emit(f"store {builder.as_word(result).typed}, ptr {places[-1]}")
        outer = Signature(symbol, (INT,), NONE, may_raise=True)
        self._define(outer, ["words"], "", _finished(builder, outer, None), "external")


def _finished(builder: Builder, signature: Signature, result: Value | Constant | None) -> list[str]:
    """The lines of a function whose builder stands where it returns."""
    returned = signature.returned
    if signature.may_raise and signature.result == NONE:
        builder.emit("ret i1 false\nunwind.:\nret i1 true")
    elif signature.may_raise:
        builder.emit(f"ret {builder.convert(Constant((result, Value(BOOL, 'false'))), returned).typed}")
        builder.emit(f"unwind.:\nret {returned.llvm} {{{signature.result.llvm} poison, i1 true}}")
    else:
        builder.emit(f"ret {result.typed}" if isinstance(result, Value) else "ret void")
    return ["start.:", *builder.slots, *builder.lines]
