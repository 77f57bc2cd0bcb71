"""The types of native code, and how annotations name them."""

import ctypes
from collections.abc import Callable, Mapping
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar, Union, get_args, get_origin

CACHE_LINE = 64
"""Arrays start on one, so that no vector of the host lies across two."""

Element = TypeVar("Element")
Inline = Annotated[Element, "inline"]
"""As the element of an array or a list: the struct itself, and not a reference to one."""

if TYPE_CHECKING:
    U8 = int
    U16 = int
    U32 = int
    I16 = int
    I32 = int
    Float32 = float
else:  # A narrow integer is a way to store an `int`.
    U8, U16, U32, I16, I32, Float32 = (
        type(name, (), {}) for name in ["U8", "U16", "U32", "I16", "I32", "Float32"]
    )


class Type(NamedTuple):
    kind: str
    """`int`, `bool`, `float`, `struct`, `pointer`, `list`, `function`, `object`, `tuple` or `none`."""
    llvm: str
    of: Any = None
    """The class of a struct or an object, the `Stored` of an element, or the types of a tuple or a function.
    """


INT = Type("int", "i64")
BOOL = Type("bool", "i1")
FLOAT = Type("float", "double")
FLOAT32 = Type("float", "float")
NONE = Type("none", "void")


class Stored(NamedTuple):
    """How a value of some type lies in memory."""

    type: Type
    llvm: str = "ptr"
    ctype: Any = ctypes.c_int64
    is_signed: bool = False
    is_inline: bool = False
    """The place holds a struct, a list or an array, and reading it gives its address."""


_SCALARS: dict[object, Stored] = {
    int: Stored(INT, "i64"),
    bool: Stored(BOOL, "i8", ctypes.c_bool),
    float: Stored(FLOAT, "double", ctypes.c_double),
    Float32: Stored(FLOAT32, "float", ctypes.c_float),
    U8: Stored(INT, "i8", ctypes.c_uint8),
    U16: Stored(INT, "i16", ctypes.c_uint16),
    U32: Stored(INT, "i32", ctypes.c_uint32),
    I16: Stored(INT, "i16", ctypes.c_int16, is_signed=True),
    I32: Stored(INT, "i32", ctypes.c_int32, is_signed=True),
    None: Stored(NONE),
    NoneType: Stored(NONE),
}

STRUCTS: dict[str, Any] = {}
"""Every struct by its name, so that an annotation can name one whose module it cannot import."""


def stored_as(annotation: Any, variables: Mapping[object, object] = {}) -> Stored:
    """`variables` has the values of type variables. What native code cannot look into is an `object`."""
    if isinstance(annotation, TypeVar):
        annotation = variables.get(annotation, annotation.__bound__ or object)
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is None and annotation in _SCALARS:
        return _SCALARS[annotation]
    if origin is Annotated:
        return stored_as(arguments[0], variables)._replace(is_inline=True)
    if origin in (Union, UnionType):
        return stored_as(arguments[0], variables)
    if origin is tuple and ... not in arguments:
        return Stored(tuple_of([stored_as(one, variables).type for one in arguments]))
    if origin is Callable and arguments[0] is not ...:
        parameters = tuple(stored_as(one, variables).type for one in arguments[0])
        return Stored(Type("function", "ptr", (parameters, stored_as(arguments[1], variables).type)))
    kind = getattr(origin or annotation, "native_kind", "object")
    if kind in ("pointer", "list"):
        return Stored(Type(kind, "ptr", stored_as(arguments[0], variables)), is_inline=kind == "list")
    if isinstance(annotation, type) and issubclass(annotation, int):
        return _SCALARS[int]
    return Stored(Type(kind, "ptr", origin or annotation))


def tuple_of(types: list[Type]) -> Type:
    return Type("tuple", "{" + ", ".join(one.llvm for one in types) + "}", tuple(types))


def element_bytes(stored: Stored) -> int:
    if stored.type.kind == "list":
        return int(STRUCTS["ListHeader"].layout().size)
    if stored.is_inline:
        return int(stored.type.of.layout().size)
    return ctypes.sizeof(stored.ctype)
