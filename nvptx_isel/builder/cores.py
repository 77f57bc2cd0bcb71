"""What the tensor cores of Hopper and of Blackwell share in the builder."""

from llvmlite import ir

from ..compiler.options import read_target
from ..diagnostics import usage_error
from ..tables.load import built_in
from ..tables.reverse import forms_printing
from .calls import check_target
from .inline import inline_ptx
from .values import check_position, described, type_of


class Cores:
    def __init__(self, builder: ir.IRBuilder, cpu: str | None, opcode: str) -> None:
        """A target must have `opcode`."""
        check_position(builder)
        self._builder = builder
        self._target = None if cpu is None else read_target(built_in(), cpu)
        self._check_target(opcode)

    def _check_target(self, opcode: str) -> None:
        forms = forms_printing(built_in(), opcode)
        if self._target and not any(form.lowest_ptx(self._target) for form in forms):
            check_target(built_in(), forms[0], self._target)

    def _emit(self, template: str, *read: ir.Value | int) -> None:
        inline_ptx(self._builder, template, read=read)


def predicate(label: str, value: ir.Value | bool) -> ir.Value:
    if isinstance(value, bool):
        return ir.IntType(1)(value)
    if type_of(value) != "i1":
        raise usage_error(f"{label} must be a bool or an i1, not {described(value)}")
    return value


def vector(kind: str, count: int) -> str:
    """The placeholders of a list of operands."""
    return "{" + ", ".join(f"{{${kind}{position}}}" for position in range(count)) + "}"
