"""Write the LLVM IR of one function: its values, its blocks, and its loads and stores."""

import struct
from typing import Any, NamedTuple

from .types import BOOL, FLOAT, FLOAT32, INT, Stored, Type, element_bytes, tuple_of


class Value(NamedTuple):
    type: Type
    text: str

    @property
    def typed(self) -> str:
        return f"{self.type.llvm} {self.text}"


class Constant(NamedTuple):
    """An object of Python that is known while translating."""

    value: Any


Operand = Value | Constant


class Place(NamedTuple):
    address: str
    stored: Stored
    alias_class: str = ""
    """Places of two classes never overlap. Each field has its own, and the numbers in arrays have one."""


class Unsupported(Exception):
    """The source is outside the subset."""


class Tables:
    """What the functions of one library share."""

    def __init__(self) -> None:
        self.globals: list[str] = []
        self.strings: dict[str, int] = {}
        """Each has a slot in `@strings`, which is filled when the library is loaded."""
        self.alias_classes: dict[str, int] = {}

    def alias_tag(self, name: str) -> str:
        number = self.alias_classes.setdefault(name, len(self.alias_classes))
        return f", !tbaa !{2 * number + 2}"

    def metadata(self) -> list[str]:
        nodes = ['!0 = !{!"memory"}']
        for name, number in self.alias_classes.items():
            nodes.append(f'!{2 * number + 1} = !{{!"{name}", !0, i64 0}}')
            nodes.append(f"!{2 * number + 2} = !{{!{2 * number + 1}, !{2 * number + 1}, i64 0}}")
        return nodes


class Builder:
    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.slots: list[str] = []
        self.lines: list[str] = []
        self.may_raise = False
        self.block = "start."
        self._count = 0

    def fresh(self, stem: str) -> str:
        self._count += 1
        return f"{stem}.{self._count}"

    def emit(self, text: str) -> None:
        self.lines.append(text)

    def compute(self, type_: Type, text: str) -> Value:
        name = "%" + self.fresh("v")
        self.emit(f"{name} = {text}")
        return Value(type_, name)

    def slot(self, llvm: str, alignment: int = 8) -> str:
        name = "%" + self.fresh("slot")
        self.slots.append(f"{name} = alloca {llvm}, align {alignment}")
        return name

    def begin(self, label: str) -> None:
        self.emit(f"{label}:")
        self.block = label

    def jump(self, label: str, then: str = "") -> None:
        """Go to one label, and write on at another. By default that is one which nothing reaches."""
        self.emit(f"br label %{label}")
        self.begin(then or self.fresh("dead"))

    def branch(self, test: Value, if_true: str, if_false: str, then: str) -> None:
        self.emit(f"br {test.typed}, label %{if_true}, label %{if_false}")
        self.begin(then)

    def unwind_if(self, has_failed: Value) -> None:
        self.may_raise = True
        onward = self.fresh("on")
        unlikely = self.compute(BOOL, f"call i1 @llvm.expect.i1({has_failed.typed}, i1 false)")
        self.branch(unlikely, "unwind.", onward, onward)

    # Types.

    def natural(self, operand: Operand) -> Value:
        """With the type that a constant has by itself."""
        if isinstance(operand, Value):
            return operand
        value = operand.value
        if isinstance(value, tuple):
            parts = [
                self.natural(part if isinstance(part, Value | Constant) else Constant(part)) for part in value
            ]
            return self.convert(Constant(tuple(parts)), tuple_of([part.type for part in parts]))
        for kind, type_ in (bool, BOOL), (int, INT), (float, FLOAT), (str, Type("object", "ptr", str)):
            if isinstance(value, kind):
                return self.convert(operand, type_)
        raise Unsupported(f"{value!r} has no native type")

    def convert(self, operand: Operand, wanted: Type) -> Value:
        if isinstance(operand, Constant):
            return self._constant(operand.value, wanted)
        given = operand.type
        if given == wanted:
            return operand
        if given.kind == "struct" == wanted.kind and issubclass(given.of, wanted.of):
            return Value(wanted, operand.text)
        if given.kind == "object" == wanted.kind:
            return operand
        casts = {(BOOL, INT): "zext", (INT, FLOAT): "sitofp", (FLOAT32, FLOAT): "fpext"}
        if (given, wanted) not in casts:
            raise Unsupported(f"{given} is given for {wanted}")
        return self.compute(wanted, f"{casts[given, wanted]} {operand.typed} to {wanted.llvm}")

    def _constant(self, value: Any, wanted: Type) -> Value:
        if wanted.kind == "tuple":
            whole = Value(wanted, "poison")
            for position, (part, type_) in enumerate(zip(value, wanted.of, strict=True)):
                item = self.convert(part if isinstance(part, Value | Constant) else Constant(part), type_)
                whole = self.compute(wanted, f"insertvalue {whole.typed}, {item.typed}, {position}")
            return whole
        if value is None and wanted.llvm == "ptr":
            return Value(wanted, "null")
        if isinstance(value, str) and wanted.kind == "object":
            number = self.tables.strings.setdefault(value, len(self.tables.strings))
            return self.compute(wanted, f"load ptr, ptr getelementptr (ptr, ptr @strings, i64 {number})")
        if isinstance(value, bool) and wanted == BOOL:
            return Value(BOOL, str(value).lower())
        if isinstance(value, int) and wanted == INT:
            return Value(INT, str((int(value) + (1 << 63)) % (1 << 64) - (1 << 63)))
        if isinstance(value, int | float) and wanted.kind == "float":
            return Value(wanted, "0x" + struct.pack(">d", value).hex())
        raise Unsupported(f"{value!r} is given for {wanted}")

    def truth(self, operand: Operand) -> Value:
        if isinstance(operand, Constant):
            return self._constant(bool(operand.value), BOOL)
        if operand.type == BOOL:
            return operand
        if operand.type.kind in ("float", "list", "tuple"):
            raise Unsupported(f"a {operand.type.kind} is no condition")
        return self.compute(BOOL, f"icmp ne {operand.typed}, {'0' if operand.type == INT else 'null'}")

    def as_pointer(self, address: Operand, type_: Type) -> Value:
        return self.compute(type_, f"inttoptr {self.convert(address, INT).typed} to ptr")

    def as_word(self, value: Value) -> Value:
        """Any value as 64 bits."""
        if value.type.kind == "float":
            return self.compute(INT, f"bitcast {self.convert(value, FLOAT).typed} to i64")
        if value.type.llvm == "ptr":
            return self.compute(INT, f"ptrtoint {value.typed} to i64")
        return self.convert(value, INT)

    def from_word(self, word: Value, type_: Type) -> Value:
        if type_ == FLOAT:
            return self.compute(FLOAT, f"bitcast {word.typed} to double")
        if type_.llvm == "ptr":
            return self.as_pointer(word, type_)
        return self.truth(word) if type_ == BOOL else word

    # Memory.

    def offset(self, base: str, count: object, size: int = 1) -> str:
        return self.compute(INT, f"getelementptr [{size} x i8], ptr {base}, i64 {count}").text

    def _tag(self, place: Place) -> str:
        return self.tables.alias_tag(place.alias_class) if place.alias_class else ""

    def load(self, place: Place) -> Value:
        stored = place.stored
        if stored.is_inline:
            return Value(stored.type, place.address)
        raw = self.compute(stored.type, f"load {stored.llvm}, ptr {place.address}, align 1{self._tag(place)}")
        if stored.llvm == stored.type.llvm:
            return raw
        cast = "trunc" if stored.type == BOOL else "sext" if stored.is_signed else "zext"
        return self.compute(stored.type, f"{cast} {stored.llvm} {raw.text} to {stored.type.llvm}")

    def store(self, place: Place, operand: Operand) -> None:
        stored = place.stored
        value = self.convert(operand, stored.type)
        if stored.is_inline:
            size = element_bytes(stored)
            self.emit(
                f"call void @llvm.memmove.p0.p0.i64(ptr {place.address}, {value.typed}, i64 {size}, i1 0)"
            )
            return
        if stored.llvm != stored.type.llvm:
            cast = "zext" if stored.type == BOOL else "trunc"
            value = self.compute(stored.type, f"{cast} {value.typed} to {stored.llvm}")
        self.emit(f"store {stored.llvm} {value.text}, ptr {place.address}, align 1{self._tag(place)}")
