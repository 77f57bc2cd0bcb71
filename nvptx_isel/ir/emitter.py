"""Write new instructions, with new names for their results."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count

from .instructions import Instruction
from .module import Module
from .source import Edit
from .types import I1, I32, Type
from .values import Value, integer, poison


class Names:
    """Names that a module does not have."""

    def __init__(self, module: Module, stem: str) -> None:
        self._module = module
        self._stem = stem
        self._prefix = ""
        self._numbers: Iterator[int] = count()

    def new(self, sigil: str = "%") -> str:
        self._prefix = self._prefix or self._module.fresh_prefix(self._stem)
        return f"{sigil}{self._prefix}{next(self._numbers)}"


class Emitter:
    """A straight run of instructions."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self.lines: list[str] = []

    def define(self, type_: Type, instruction: str) -> Value:
        value = Value(type_, "local", self._names.new())
        self.lines.append(f"{value.text} = {instruction}")
        return value

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def binary(self, opcode: str, a: Value, b: Value | int) -> Value:
        other = integer(a.type, b) if isinstance(b, int) else b
        return self.define(a.type, f"{opcode} {a}, {other.text}")

    def compare(self, predicate: str, a: Value, b: Value | int) -> Value:
        other = integer(a.type, b) if isinstance(b, int) else b
        opcode = "fcmp" if a.type.float_bits else "icmp"
        return self.define(a.type.with_scalar(I1), f"{opcode} {predicate} {a}, {other.text}")

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        return self.define(a.type, f"select {condition}, {a}, {b}")

    def cast(self, opcode: str, value: Value, type_: Type) -> Value:
        return value if value.type == type_ else self.define(type_, f"{opcode} {value} to {type_}")

    def resized(self, value: Value, type_: Type, extension: str = "zext") -> Value:
        return self.cast(extension if type_.integer_bits > value.type.integer_bits else "trunc", value, type_)

    def call(self, type_: Type, callee: str, *arguments: Value) -> Value:
        return self.define(type_, f"call {type_} {callee}({', '.join(map(str, arguments))})")

    def intrinsic(self, name: str, *arguments: Value) -> Value:
        """One of LLVM's that returns the type of its first argument, and is overloaded on that alone."""
        return self.call(arguments[0].type, f"@llvm.{name}{arguments[0].type.suffix}", *arguments)

    def lanes(self, value: Value) -> list[Value]:
        """A scalar is its one lane."""
        if not value.type.lanes:
            return [value]
        return [
            self.define(value.type.scalar, f"extractelement {value}, {integer(I32, lane)}")
            for lane in range(value.type.lanes)
        ]

    def vector(self, type_: Type, lanes: Sequence[Value]) -> Value:
        """For a scalar type, the one lane."""
        if not type_.lanes:
            return lanes[0]
        whole = poison(type_)
        for position, lane in enumerate(lanes):
            whole = self.define(type_, f"insertelement {whole}, {lane}, {integer(I32, position)}")
        return whole

    def each_lane(self, type_: Type, compute: Callable[..., Value], *operands: Value) -> Value:
        """A scalar among the operands is the same for every lane."""
        columns = [self.lanes(one) if one.type.lanes else [one] * (type_.lanes or 1) for one in operands]
        return self.vector(type_, [compute(*row) for row in zip(*columns, strict=False)])

    def struct(self, type_: Type, members: Sequence[Value]) -> Value:
        whole = poison(type_)
        for position, member in enumerate(members):
            whole = self.define(type_, f"insertvalue {whole}, {member}, {position}")
        return whole

    def in_place_of(self, instruction: Instruction, result: Value | None = None) -> Edit:
        """These instead of an instruction. `result` takes its name."""
        if result is None:
            return instruction.replaced(*self.lines)
        return instruction.replaced(*self.ending_in(result))

    def ending_in(self, result: Value) -> list[str]:
        """The lines, of which the last gives `result` and has no name yet."""
        definition = f"{result.text} = "
        if self.lines and self.lines[-1].startswith(definition):
            return [*self.lines[:-1], self.lines[-1].removeprefix(definition)]
        return [*self.lines, f"select i1 true, {result}, {result}"]
