"""The types of the IR.

A type is equal to its spelling as LLVM prints it, so the tables can name one and an instruction can show one.
"""

from collections.abc import Sequence

FLOAT_BITS = {
    "half": 16,
    "bfloat": 16,
    "float": 32,
    "double": 64,
    "x86_fp80": 80,
    "fp128": 128,
    "ppc_fp128": 128,
}
_FLOAT_SUFFIXES = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64", "fp128": "f128"}

GENERIC, GLOBAL, SHARED, CONSTANT, LOCAL, TENSOR_MEMORY, CLUSTER, PARAMETER = 0, 1, 3, 4, 5, 6, 7, 101
"""NVPTX's address spaces."""


class Type(str):
    """By itself, one that has no parts and no size, such as `void`."""

    bits = 0
    """Of an integer or a float."""
    lanes = 0
    """Of a vector."""
    space: int | None = None
    """Of a pointer."""

    @property
    def scalar(self) -> "Type":
        """The element of a vector. Any other type is its own."""
        return self

    @property
    def integer_bits(self) -> int:
        """Of an integer, or of each lane of a vector of them. Otherwise 0."""
        return self.scalar.bits if isinstance(self.scalar, IntegerType) else 0

    @property
    def float_bits(self) -> int:
        """Of a float, or of each lane of a vector of them. Otherwise 0."""
        return self.scalar.bits if isinstance(self.scalar, FloatType) else 0

    def with_scalar(self, scalar: "Type") -> "Type":
        """A type of as many lanes."""
        return VectorType(self.lanes, scalar) if self.lanes else scalar

    @property
    def suffix(self) -> str:
        """As it stands in the name of an overloaded intrinsic."""
        scalar = self.scalar
        word = _FLOAT_SUFFIXES.get(scalar, scalar) if scalar.space is None else f"p{scalar.space}"
        return f".v{self.lanes}{word}" if self.lanes else f".{word}"


class IntegerType(Type):
    def __new__(cls, bits: int) -> "IntegerType":
        new = super().__new__(cls, f"i{bits}")
        new.bits = bits
        return new


class FloatType(Type):
    def __new__(cls, name: str) -> "FloatType":
        new = super().__new__(cls, name)
        new.bits = FLOAT_BITS[name]
        return new


class PointerType(Type):
    def __new__(cls, space: int = GENERIC) -> "PointerType":
        new = super().__new__(cls, f"ptr addrspace({space})" if space else "ptr")
        new.space = space
        return new


class VectorType(Type):
    element: Type

    def __new__(cls, lanes: int, element: Type) -> "VectorType":
        new = super().__new__(cls, f"<{lanes} x {element}>")
        new.lanes, new.element = lanes, element
        return new

    @property
    def scalar(self) -> Type:
        return self.element


class ArrayType(Type):
    length: int
    element: Type

    def __new__(cls, length: int, element: Type) -> "ArrayType":
        new = super().__new__(cls, f"[{length} x {element}]")
        new.length, new.element = length, element
        return new


class StructType(Type):
    members: tuple[Type, ...]
    is_packed: bool

    def __new__(cls, members: Sequence[Type], is_packed: bool = False) -> "StructType":
        text = f"{{ {', '.join(members)} }}" if members else "{}"
        new = super().__new__(cls, f"<{text}>" if is_packed else text)
        new.members, new.is_packed = tuple(members), is_packed
        return new


class NamedType(Type):
    """`%name`, a struct that the module defines."""


class FunctionType(Type):
    result: Type
    parameters: tuple[Type, ...]
    """`...` is the last of a function that takes more."""

    def __new__(cls, result: Type, parameters: Sequence[Type]) -> "FunctionType":
        new = super().__new__(cls, f"{result} ({', '.join(parameters)})")
        new.result, new.parameters = result, tuple(parameters)
        return new


VOID, METADATA, MORE, UNKNOWN_TYPE = Type("void"), Type("metadata"), Type("..."), Type("")
I1, I8, I16, I32, I64 = (IntegerType(bits) for bits in (1, 8, 16, 32, 64))
FLOAT, DOUBLE = FloatType("float"), FloatType("double")
POINTER = PointerType()
