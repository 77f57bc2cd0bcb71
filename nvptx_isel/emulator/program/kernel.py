"""A kernel with all that it may call, decoded. It does not depend on a device or a launch."""

from typing import NamedTuple

from ...ptx.body import Statement
from ...ptx.declarations import Declaration
from ...ptx.module import Function, Module
from ..base.addresses import CODE, Space
from ..base.faults import Site
from ..checks.accesses import DataFlow
from ..instructions.control.calls import CODE_SPACING, formal_slots
from ..instructions.decoding.names import Names
from ..instructions.decoding.steps import Step, Variable, Virtual
from ..instructions.table import decode
from ..machine.code import SINK, Op, Routine
from ..native import Pointer
from .assembly import Assembly, watched_registers
from .control_flow import cut_into_blocks, rank_blocks
from .def_use import DefUse
from .idioms import mark_atomics, undefine_masked_lanes
from .layout import Layout
from .liveness import find_live
from .origins import trace_shared, written_variables

_SPACES = {"global": Space.GLOBAL, "const": Space.CONST}


class Decoded(NamedTuple):
    routine: Routine
    assembly: Assembly
    def_use: DefUse


def function_addresses(module: Module) -> dict[str, int]:
    addresses = {name: CODE + CODE_SPACING * position for position, name in enumerate(module.functions)}
    return addresses | {alias: addresses[name] for alias, name in module.aliases.items() if name in addresses}


class Kernel:
    def __init__(self, module: Module, source: Function, is_from_triton: bool = False) -> None:
        self.source = source
        self.target = module.target
        self.layout = Layout(module, source)
        self.uniforms: dict[str | Variable, int] = {}
        """The special registers and the variables whose values each launch gives."""
        self.declarations: list[Declaration] = []
        """Of its global and constant variables, by their numbers."""
        self.opcodes: set[str] = set()
        self.effects = 1
        self.most_pending = 0
        self.written: set[Variable] | None = None
        """The parameters and variables through which it may write, if they are known."""
        self.masked_moves: set[Step] = set()
        self._is_from_triton = is_from_triton
        self._variables = dict(self.layout.variables)
        self._addresses = function_addresses(module)
        used = module.reachable(source.name)
        self._declared = {one.name: one for one in module.variables if one.name in used}
        self._functions: dict[str, Decoded] = {}
        routines: list[Routine | int] = []
        for number, function in enumerate(module.functions.values()):
            is_called = function.name in used and not function.is_kernel
            if function is source or (is_called and function.is_defined):
                self._functions[function.name] = self._decode(function, number)
            if not is_called:
                routines.append(0)
            else:
                routines.append(
                    self._functions[function.name].routine
                    if function.is_defined
                    else Routine(name=function.name)
                )
        self.routines = Pointer.of(routines)
        self.routine_count = len(routines)
        self.routine = self._functions[source.name].routine
        self.shared_variables = Pointer.of(variable.extent for variable in self.layout.shared)

    # What decoders ask.

    def symbol(self, name: str) -> Variable | None:
        if name in self._addresses:
            return Variable(name, Space.GENERIC, self._addresses[name], 0)
        return self.variable(self._declared[name]) if name in self._declared else None

    def variable(self, declaration: Declaration) -> Variable | None:
        is_defined = declaration.space in _SPACES and not declaration.is_external
        if is_defined and id(declaration) not in self._variables:
            space = _SPACES[declaration.space]
            self._variables[id(declaration)] = Variable(
                declaration.name, space, len(self.declarations), declaration.size
            )
            self.declarations.append(declaration)
        return self._variables.get(id(declaration))

    def uniform(self, what: str | Variable) -> int:
        return self.uniforms.setdefault(what, len(self.uniforms))

    def parameter_start(self, parameter: Variable) -> int:
        return self.layout.parameter_starts[parameter]

    # What reports ask.

    def data_flow(self, site: Site) -> DataFlow:
        return self._functions[site.function].def_use.data_flow(site.number)

    def step_of(self, op: Op) -> tuple[Step, DefUse]:
        decoded = self._functions[op.site.function]
        return decoded.assembly.steps[op.address], decoded.def_use

    def register_at(self, op: Op, operand: int) -> Virtual:
        offsets = self._functions[op.site.function].assembly.offsets
        return next(register for register in self.step_of(op)[0].uses if offsets[register] == operand)

    def _decode(self, source: Function, number: int) -> Decoded:
        names = Names(source, self)
        end = Statement("ret", start=source.end - 1, end=source.end)
        sites = [Site(source.name, *numbered) for numbered in enumerate([*source.body.statements, end])]
        statements = [decode(site, names) for site in sites]
        blocks, loops = rank_blocks(cut_into_blocks(names.prologue, statements))
        find_live(blocks)
        steps = [step for block in blocks for step in block.steps]
        def_use = DefUse(blocks)
        self._analyse(source, steps, def_use, blocks[0].live_in)
        watched = watched_registers(steps)
        assembly = Assembly(blocks, loops, watched)
        unwritten = list(blocks[0].live_in)
        parameters = [] if source.is_kernel else formal_slots(names, source.parameters)
        for slot in parameters:
            if "operand" in slot.fields and slot.fields["operand"] not in blocks[0].live_in:
                slot.fields["operand"] = SINK
        routine = Routine(
            name=source.name,
            number=number,
            entry=assembly.entry,
            register_bytes=assembly.register_bytes,
            unwritten=assembly.resolved(unwritten),
            unwritten_masks=Pointer.of(register.mask for register in unwritten),
            unwritten_count=len(unwritten),
            watched_count=len(watched),
            variables=Pointer.of(names.locals),
            variable_count=len(names.locals),
            stack_bytes=names.stack_bytes,
            stack_span=names.stack_span,
            parameters=assembly.resolved(parameters),
            parameter_count=len(parameters),
            result_count=len(source.results),
        )
        return Decoded(routine, assembly, def_use)

    def _analyse(self, source: Function, steps: list[Step], def_use: DefUse, unwritten: set[Virtual]) -> None:
        for step in steps:
            if not step.is_pure:
                step.effect = self.effects
                self.effects += 1
                self.opcodes.add(step.site.opcode)
                self.most_pending = max(self.most_pending, step.fields.get("pending", 0))
        if len(self.layout.shared) > 1:
            trace_shared(steps, unwritten)
        if source is self.source:
            self.written = written_variables(steps)
        mark_atomics(steps, def_use)
        if self._is_from_triton:
            self.masked_moves |= undefine_masked_lanes(steps)
