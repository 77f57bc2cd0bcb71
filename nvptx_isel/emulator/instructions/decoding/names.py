"""What the names in one function stand for."""

from collections import defaultdict
from collections.abc import Callable
from typing import Protocol

from ....ptx.declarations import Declaration, type_bytes
from ....ptx.module import Function
from ...base.addresses import Space
from ...base.arrays import aligned
from ...base.faults import Site
from ...checks.accesses import DataFlow
from ...machine.code import Extent
from ...machine.frames import LOCAL_GAP
from .steps import Step, Variable, Virtual

_COMPONENTS = {name: position for names in ("xyzw", "rgba") for position, name in enumerate(names)}
Found = list[Virtual] | Variable | None


class Linker(Protocol):
    """The rest of the kernel."""

    target: str

    def symbol(self, name: str) -> Variable | None:
        """A variable or a function of the module."""

    def variable(self, declaration: Declaration) -> Variable | None:
        """One that a function declares outside its frame."""

    def uniform(self, what: str | Variable) -> int:
        """The position of a special register, or of a variable's address, in the launch's `uniforms`."""

    def parameter_start(self, parameter: Variable) -> int:
        """Among the bytes of all parameters."""

    def data_flow(self, site: Site) -> DataFlow: ...


class Names:
    def __init__(self, function: Function, linker: Linker) -> None:
        self.function = function
        self.linker = linker
        self.carry = Virtual("the carry flag", 1)
        self.prologue: list[Step] = []
        """The steps that compute special registers and addresses, once for each call."""
        self.locals: list[Extent] = []
        self.stack_bytes = 0
        self.stack_span = 0
        self._found: dict[tuple[int, str], Found] = {}
        self._registers: dict[tuple[int, str], list[Virtual]] = {}
        self._slots: dict[int, Variable] = {}
        self._derived: dict[object, Virtual] = {}
        formals = [] if function.is_kernel else [*function.results, *function.parameters]
        self._lay_out_frame([*formals, *function.body.declarations])

    def _lay_out_frame(self, declarations: list[Declaration]) -> None:
        """Scopes that do not nest share their bytes. Each variable has addresses of its own."""
        by_scope = defaultdict[int, list[Declaration]](list)
        for declaration in declarations:
            if declaration.space in ("local", "param"):
                by_scope[declaration.scope].append(declaration)
        ends: dict[int, int] = {}
        for scope in sorted(by_scope):
            end = next((ends[outer] for outer in self.function.body.scopes_around(scope) if outer in ends), 0)
            for one in by_scope[scope]:
                size = min(one.size, 1 << 32)
                start = aligned(self.stack_span, LOCAL_GAP) + min(max(one.align, 16), LOCAL_GAP)
                extent = Extent(start=start, end=start + size, offset=end, name=one.name)
                self.locals.append(extent)
                self._slots[id(one)] = Variable(one.name, Space.LOCAL, start, size, extent)
                self.stack_span = start + size + LOCAL_GAP
                end += size
            ends[scope] = end
            self.stack_bytes = max(self.stack_bytes, end)

    def find(self, scope: int, text: str) -> Found:
        """A vector, or a register of 128 bits, is several registers."""
        if (scope, text) not in self._found:
            self._found[scope, text] = self._look_up(scope, text)
        return self._found[scope, text]

    def _look_up(self, scope: int, text: str) -> Found:
        name, _, component = text.partition(".")
        declaration = self.function.declaration(scope, name)
        if not declaration:
            return self.linker.symbol(text)
        if declaration.space != "reg":
            return self._slots.get(id(declaration)) or self.linker.variable(declaration)
        if (declaration.scope, name) not in self._registers:
            self._registers[declaration.scope, name] = _new_registers(declaration, name)
        registers = self._registers[declaration.scope, name]
        if component:
            return registers[_COMPONENTS.get(component, len(registers)) :][:1] or None
        return registers or None

    def derived(self, key: object, name: str, bits: int, step: Callable[[Virtual], Step]) -> Virtual:
        """A register that a step of the prologue fills."""
        if (key, bits) not in self._derived:
            self._derived[key, bits] = Virtual(name, bits)
            self.prologue.append(step(self._derived[key, bits]))
        return self._derived[key, bits]


def _new_registers(declaration: Declaration, name: str) -> list[Virtual]:
    bits = 1 if declaration.type == "pred" else 8 * type_bytes(declaration.type)
    if bits not in (1, 8, 16, 32, 64, 128):
        return []
    return [Virtual(name, min(bits, 64)) for _ in range(declaration.lanes * (2 if bits == 128 else 1))]
