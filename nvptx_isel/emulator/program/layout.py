"""Where a kernel's shared variables and parameters lie."""

from ...ptx.declarations import Declaration
from ...ptx.module import Function, Module
from ..base.addresses import BANK_GAP, CODE, FIRST_SHARED, PARAMETER_BANK, Space
from ..base.arrays import aligned
from ..base.faults import Fault
from ..instructions.decoding.steps import Variable
from ..machine.code import Extent

_WIDEST_GAP = 1024
_ALL_GAPS = 24 << 10
"""With these, the shared memory of Hopper and Blackwell still lies within the reach of a matrix descriptor.
"""
_MOST_PARAMETER_BYTES = 32 << 10


class Layout:
    """Shared variables are in the order that ptxas gives them, with a gap after each that no access may
    touch.

    Declarations are told apart by identity, since two functions may declare equal ones.
    """

    def __init__(self, module: Module, kernel: Function) -> None:
        self.variables: dict[int, Variable] = {}
        self.shared: list[Variable] = []
        """One stands for all that are dynamic."""
        declared = module.shared_variables(kernel)
        static = [one for one in declared if not _is_dynamic(one)]
        dynamic = [one for one in declared if _is_dynamic(one)]
        gap = min(_WIDEST_GAP, _ALL_GAPS // max(1, len(static)) & -16)
        packed_end = self._static_end = FIRST_SHARED
        for one in static:
            packed_end = aligned(packed_end, max(1, one.align)) + one.size
            start = aligned(self._static_end + (gap if self.shared else 0), max(1, one.align))
            self.shared.append(self._place(one, start, is_dynamic=False))
            self._static_end = start + one.size
        alignment = max([16, *(one.align for one in dynamic)])
        self._static_bytes = packed_end - FIRST_SHARED
        self._bytes_before_dynamic = aligned(packed_end, alignment) - FIRST_SHARED
        self._dynamic_start = aligned(self._static_end + (gap if static else 0), alignment)
        placed = [self._place(one, self._dynamic_start, is_dynamic=True) for one in dynamic]
        if placed or not static:
            unnamed = Declaration("shared", "b8", "the CTA's shared memory", 0, 16)
            self.shared.append(
                placed[0] if placed else _shared_variable(unnamed, FIRST_SHARED, is_dynamic=False)
            )
        self.parameters: list[Variable] = []
        self.parameter_starts: dict[Variable, int] = {}
        self.parameter_bytes = 0
        self._place_parameters(kernel)

    def _place(self, declaration: Declaration, start: int, is_dynamic: bool) -> Variable:
        self.variables[id(declaration)] = _shared_variable(declaration, start, is_dynamic)
        return self.variables[id(declaration)]

    def _place_parameters(self, kernel: Function) -> None:
        for position, one in enumerate(kernel.parameters):
            variable = Variable(one.name, Space.PARAM, PARAMETER_BANK + position * BANK_GAP, one.size)
            self.variables[id(one)] = variable
            self.parameters.append(variable)
            self.parameter_starts[variable] = aligned(self.parameter_bytes, max(1, min(one.align, 256)))
            self.parameter_bytes = self.parameter_starts[variable] + one.size
            if self.parameter_bytes > _MOST_PARAMETER_BYTES or variable.offset >= CODE:
                raise Fault("run-limit", f"{kernel.name} has more parameters than a GPU takes")

    def shared_bytes(self, dynamic: int) -> int:
        """That a CTA takes on a GPU."""
        return self._bytes_before_dynamic + dynamic if dynamic else self._static_bytes

    def shared_end(self, dynamic: int) -> int:
        return self._dynamic_start + dynamic

    def shared_place(self, offset: int) -> str:
        variable = max(
            (one for one in self.shared if one.offset <= offset), key=lambda one: one.offset, default=None
        )
        return (
            f"byte {offset - variable.offset} of {variable.name}" if variable else f"shared address {offset}"
        )


def _shared_variable(declaration: Declaration, start: int, is_dynamic: bool) -> Variable:
    extent = Extent(start=start, end=start + declaration.size, is_dynamic=is_dynamic, name=declaration.name)
    return Variable(declaration.name, Space.SHARED_CTA, start, declaration.size, extent)


def _is_dynamic(declaration: Declaration) -> bool:
    return declaration.is_external and not declaration.size
