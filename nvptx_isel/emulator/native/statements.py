"""Translate the statements of a native function."""

import ast
from collections.abc import Callable
from typing import NamedTuple

from . import operators, primitives
from .builder import Constant, Operand, Place, Unsupported, Value
from .expressions import Expressions, as_operand, variable_of
from .types import INT, NONE, Type, stored_as


class _Loop(NamedTuple):
    again: str
    end: str


class Statements:
    """A `return` stores its value in `result`, and goes to `leave`. An exception goes to `unwind`."""

    def __init__(self, expressions: Expressions, result: Type) -> None:
        self.expressions = expressions
        self.builder = expressions.builder
        self.result = None if result == NONE else self._new_variable(result)
        self._loops: list[_Loop] = []

    def translate(self, body: list[ast.stmt]) -> None:
        for statement in body:
            try:
                getattr(self, f"_{type(statement).__name__.lower()}")(statement)
            except (Unsupported, AttributeError, KeyError, ValueError) as error:
                raise SyntaxError(f"line {statement.lineno}: {error!r}") from error

    def _new_variable(self, type_: Type) -> Place:
        return Place(self.builder.slot(type_.llvm), variable_of(type_))

    def bind(self, name: str, operand: Operand) -> None:
        """A variable has the type of its first value."""
        variables = self.expressions.variables
        if name not in variables:
            operand = self.builder.natural(operand)
            variables[name] = self._new_variable(operand.type)
        self.builder.store(variables[name], operand)

    def _place(self, target: ast.expr) -> Place:
        expressions = self.expressions
        if isinstance(target, ast.Name):
            return expressions.variables[target.id]
        if isinstance(target, ast.Attribute):
            return expressions.field(expressions.value(target.value), target.attr)
        assert isinstance(target, ast.Subscript)
        return expressions.element(expressions.value(target.value), expressions.operand(target.slice))

    def _set(self, target: ast.expr, operand: Operand) -> None:
        if isinstance(target, ast.Name):
            self.bind(target.id, operand)
        elif isinstance(target, ast.Tuple):
            for part, item in zip(target.elts, self._items(operand), strict=True):
                self._set(part, item)
        else:
            self.builder.store(self._place(target), operand)

    def _items(self, whole: Operand) -> list[Operand]:
        if isinstance(whole, Constant):
            return list(map(as_operand, whole.value))
        parts = enumerate(whole.type.of)
        return [self.builder.compute(type_, f"extractvalue {whole.typed}, {index}") for index, type_ in parts]

    def _assign(self, node: ast.Assign) -> None:
        operand = self.expressions.operand(node.value)
        for target in node.targets:
            self._set(target, operand)

    def _annassign(self, node: ast.AnnAssign) -> None:
        assert node.value
        type_ = stored_as(self.expressions.known(node.annotation)).type
        self._set(node.target, self.builder.convert(self.expressions.operand(node.value), type_))

    def _augassign(self, node: ast.AugAssign) -> None:
        place = self._place(node.target)
        old = self.builder.load(place)
        new = operators.binary(self.builder, type(node.op), old, self.expressions.operand(node.value))
        self.builder.store(place, new)

    def _expr(self, node: ast.Expr) -> None:
        self.expressions.operand(node.value)

    def _return(self, node: ast.Return) -> None:
        if self.result and node.value:
            self.builder.store(self.result, self.expressions.operand(node.value))
        self.builder.jump("leave.")

    def _raise(self, node: ast.Raise) -> None:
        assert isinstance(node.exc, ast.Call)
        self.expressions.call_python(node.exc, *self.expressions.callee(node.exc.func), raises=True)
        self.builder.jump("unwind.")

    def _assert(self, node: ast.Assert) -> None:
        error = ast.Call(ast.Name("AssertionError"), [ast.Constant(ast.unparse(node.test))], [])
        self._if(ast.If(node.test, [], [ast.copy_location(ast.Raise(error), node)]))

    def _if(self, node: ast.If) -> None:
        builder = self.builder
        test = self.expressions.operand(node.test)
        if isinstance(test, Constant):
            self.translate(node.body if test.value else node.orelse)
            return
        yes, no, end = (builder.fresh(name) for name in ("then", "else", "end"))
        builder.branch(builder.truth(test), yes, no, yes)
        self.translate(node.body)
        builder.jump(end, no)
        self.translate(node.orelse)
        builder.jump(end, end)

    # Loops.

    def _break(self, node: ast.Break) -> None:
        self.builder.jump(self._loops[-1].end)

    def _continue(self, node: ast.Continue) -> None:
        self.builder.jump(self._loops[-1].again)

    def _loop(self, test: Callable[[], Operand], advance: Callable[[], None], body: list[ast.stmt]) -> None:
        """`advance` runs at the start of each round."""
        builder = self.builder
        again, inside, end = (builder.fresh(name) for name in ("loop", "body", "after"))
        builder.jump(again, again)
        builder.branch(builder.truth(test()), inside, end, inside)
        advance()
        self._loops.append(_Loop(again, end))
        self.translate(body)
        self._loops.pop()
        builder.jump(again, end)

    def _while(self, node: ast.While) -> None:
        self._loop(lambda: self.expressions.operand(node.test), lambda: None, node.body)

    def _for(self, node: ast.For) -> None:
        if not isinstance(node.iter, ast.Call):
            self._for_elements(node, self.expressions.value(node.iter))
            return
        kind = self.expressions.known(node.iter.func)
        arguments = list(map(self.expressions.operand, node.iter.args))
        if kind is primitives.unrolled:
            for index in range(self.expressions.known(node.iter.args[0])):
                self._set(node.target, Constant(index))
                self.translate(node.body)
        elif kind is primitives.bits_of:
            self._for_bits(node, arguments[0])
        elif len(arguments) == 1:
            self._for_range(node, Constant(0), *arguments)
        else:
            self._for_range(node, *arguments)

    def _counter(self, start: Operand) -> Place:
        counter = self._new_variable(INT)
        self.builder.store(counter, start)
        return counter

    def _for_range(self, node: ast.For, start: Operand, end: Operand, step: Operand | None = None) -> None:
        """A step that is no constant must be positive."""
        builder = self.builder
        counter = self._counter(start)
        stride = step or Constant(1)
        comparison = ast.Gt if isinstance(stride, Constant) and stride.value < 0 else ast.Lt

        def advance() -> None:
            index = builder.load(counter)
            self._set(node.target, index)
            builder.store(
                counter, builder.compute(INT, f"add nsw {index.typed}, {builder.natural(stride).text}")
            )

        self._loop(
            lambda: operators.binary(builder, comparison, builder.load(counter), end), advance, node.body
        )

    def _for_bits(self, node: ast.For, mask: Operand) -> None:
        builder = self.builder
        rest = self._counter(mask)

        def advance() -> None:
            bits = builder.load(rest)
            self._set(node.target, self.expressions.call_native(primitives.lowest_bit, [bits]))
            less_one = operators.binary(builder, ast.Sub, bits, Constant(1))
            builder.store(rest, operators.binary(builder, ast.BitAnd, bits, less_one))

        self._loop(lambda: builder.load(rest), advance, node.body)

    def _for_elements(self, node: ast.For, items: Value) -> None:
        builder = self.builder
        counter = self._counter(Constant(0))

        def test() -> Operand:
            return operators.binary(builder, ast.Lt, builder.load(counter), self.expressions.length(items))

        def advance() -> None:
            index = builder.load(counter)
            self._set(node.target, builder.load(self.expressions.element(items, index)))
            builder.store(counter, operators.binary(builder, ast.Add, index, Constant(1)))

        self._loop(test, advance, node.body)
