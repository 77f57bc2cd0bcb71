"""Records and arrays that Python and native code share."""

import ctypes
from collections.abc import Iterable
from functools import cache
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, get_type_hints

from .types import STRUCTS, Stored, Type, element_bytes, stored_as

Element = TypeVar("Element")


class _InlineCount(NamedTuple):
    elements: int


def inline(elements: int = 1) -> Any:
    """As the default of a field: the struct holds the array, or the other struct, itself."""
    return _InlineCount(elements)


class Field(NamedTuple):
    stored: Stored
    offset: int
    name: str
    """With the struct that declares it."""

    def __get__(self, struct: "Struct", owner: object) -> Any:
        return read_memory(struct.address + self.offset, self.stored)

    def __set__(self, struct: "Struct", value: Any) -> None:
        if self.stored.llvm == "ptr":
            struct.referents[self.offset] = value
            value = word_of(value, self.stored.type)
        self.stored.ctype.from_address(struct.address + self.offset).value = value


class Layout(NamedTuple):
    fields: dict[str, Field]
    size: int
    ctype: Any
    """The same record, for ctypes."""
    references: dict[str, Field]
    """The fields that hold an address or another struct."""


class Struct:
    """A record with a field for each annotation. It starts out as zeros.

    One that Python makes owns its memory, and keeps alive what Python stores in it. One that is read from
    another's field is only a view.
    """

    native_kind: ClassVar[str] = "struct"

    def __init_subclass__(cls) -> None:
        STRUCTS[cls.__name__] = cls

    def __init__(self, **fields: Any) -> None:
        layout = self.layout()
        self.referents: dict[int, object] = {}
        for name in layout.references.keys() & fields.keys():
            stored, offset, _ = layout.references[name]
            value = self.referents[offset] = fields[name]
            fields[name] = value._record if stored.is_inline else word_of(value, stored.type)
        self._record = layout.ctype(**fields)
        self.address = ctypes.addressof(self._record)

    @classmethod
    def at(cls, address: int) -> Self:
        cls.layout()
        view = cls.__new__(cls)
        view.address = address
        return view

    @classmethod
    @cache
    def layout(cls) -> Layout:
        """It is worked out on first use, when all the structs that it names exist."""
        if cls is Struct:
            return Layout({}, 0, ctypes.Structure, {})
        inherited: Layout = cls.__mro__[1].layout()  # type: ignore[attr-defined]
        fields = dict(inherited.fields)
        end = inherited.size
        members = []
        assert fields.keys().isdisjoint(vars(cls).get("__annotations__", ())), f"{cls} repeats a field"
        for name, annotation in get_type_hints(cls, localns=STRUCTS, include_extras=True).items():
            if name in fields or name == "native_kind":
                continue
            assert name not in ("address", "at", "layout", "referents"), f"{name} is taken"
            stored, size = _placed(stored_as(annotation), vars(cls).get(name))
            offset = end + -end % min(8, size)
            fields[name] = Field(stored, offset, f"{cls.__name__}.{name}")
            end = offset + size
            setattr(cls, name, fields[name])
            members.append((name, _ctype(stored, size)))
        members.append((f"end of {cls.__name__}", ctypes.c_int64 * 0))
        ctype = type(cls.__name__, (inherited.ctype,), {"_fields_": members, "__slots__": ()})
        references = {name: field for name, field in fields.items() if field.stored.llvm == "ptr"}
        return Layout(fields, end + -end % 8, ctype, references)


def _ctype(stored: Stored, size: int) -> Any:
    if not stored.is_inline:
        return stored.ctype
    return stored.type.of.layout().ctype if stored.type.kind == "struct" else ctypes.c_int64 * (size // 8)


def _placed(stored: Stored, default: object) -> tuple[Stored, int]:
    """How a field is stored, and its bytes."""
    if not isinstance(default, _InlineCount):
        return stored, element_bytes(stored)
    stored = stored._replace(is_inline=True)
    if stored.type.kind == "pointer":
        return stored, default.elements * element_bytes(stored.type.of)
    return stored, element_bytes(stored)


class Pointer(Generic[Element]):
    """The start of an array."""

    native_kind: ClassVar[str] = "pointer"

    def __init__(self, address: int, element: Stored | None = None, owner: object = None) -> None:
        self.address = address
        self._element = element
        self._owner = owner

    @classmethod
    def of(cls, values: Iterable[Element]) -> "Pointer[Element]":
        """A new array of integers, or of references to structs."""
        items = list(values)
        numbers: list[Any] = [getattr(item, "address", item) for item in items]
        words = (ctypes.c_int64 * len(items))(*numbers)
        return cls(ctypes.addressof(words), owner=(words, items))

    @classmethod
    def to(cls, array: Any) -> "Pointer[Any]":
        """The memory of a NumPy array."""
        return cls(array.ctypes.data, owner=array)

    def __getitem__(self, index: int) -> Element:
        assert self._element, "only a pointer that was read from a struct knows its elements"
        value: Element = read_memory(self.address + index * element_bytes(self._element), self._element)
        return value

    def __setitem__(self, index: int, value: Element) -> None:
        assert self._element and self._element.llvm != "ptr", "an array cannot keep an object alive"
        self._element.ctype.from_address(self.address + index * element_bytes(self._element)).value = value


def read_memory(address: int, stored: Stored) -> Any:
    if stored.is_inline:
        return value_of(address, stored.type)
    value = stored.ctype.from_address(address).value
    return value_of(value, stored.type) if stored.llvm == "ptr" else value


def value_of(word: int, type_: Type) -> Any:
    """What a native reference stands for in Python."""
    if not word:
        return None
    if type_.kind == "struct":
        return type_.of.at(word)
    if type_.kind == "object":
        return ctypes.cast(word, ctypes.py_object).value
    if type_.kind == "list":
        return STRUCTS["ListHeader"].at(word).items(type_.of)
    return Pointer(word, type_.of)


def word_of(value: Any, type_: Type) -> int:
    """The reverse of `value_of`."""
    if value is None:
        return 0
    return id(value) if type_.kind == "object" else int(value.address)
