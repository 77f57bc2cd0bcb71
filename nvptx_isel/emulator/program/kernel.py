"""A kernel with all that it may call. Each function is decoded when it is first needed, and only once."""

from functools import cached_property

from ...ptx.body import Statement
from ...ptx.declarations import Declaration
from ...ptx.module import Function as PtxFunction
from ...ptx.module import Module
from ..base.faults import Site
from ..instructions.names import Names
from ..instructions.reader import malformed
from ..instructions.table import decode
from ..machine.code import CODE, Function, Register, Variable
from .flow import cut_into_blocks, rank_blocks
from .flows import Flows
from .layout import Placement
from .liveness import describe_loop, find_live, mark_dead
from .origins import trace_shared, written_parameters

_CODE_SPACING = 16


class Kernel:
    def __init__(self, module: Module, source: PtxFunction) -> None:
        self.module = module
        self.source = source
        self.target = module.target
        self._placement = Placement(module, source)
        self._functions = list(module.functions.values())
        self._symbols = {
            one.name: Variable(one.name, "code", CODE + _CODE_SPACING * position, 0)
            for position, one in enumerate(self._functions)
        }
        for declaration in module.variables:
            if variable := self.variable(declaration):
                self._symbols[declaration.name] = variable
        self._decoded: dict[str, Function] = {}
        self._flows: dict[str, Flows] = {}
        self.written: set[str] | None = None
        """The parameters through which it may write, if they are known."""
        self.layout = self._placement.layout(self.symbol)
        self.entry = self._decode(source)

    @cached_property
    def mnemonics(self) -> frozenset[str]:
        used = self.module.reachable(self.source.name)
        bodies = (one.body for one in self._functions if one.name in used)
        return frozenset(statement.words[0] for body in bodies for statement in body.statements)

    def symbol(self, name: str) -> Variable | None:
        return self._symbols.get(self.module.aliases.get(name, name))

    def variable(self, declaration: Declaration) -> Variable | None:
        return self._placement.variables.get(id(declaration))

    def function_at(self, address: int) -> Function | str | None:
        position, rest = divmod(address - CODE, _CODE_SPACING)
        if rest or not 0 <= position < len(self._functions) or self._functions[position].is_kernel:
            return None
        source = self._functions[position]
        if not source.is_defined:
            return source.name
        if source.name not in self._decoded:
            self._decoded[source.name] = self._decode(source)
        return self._decoded[source.name]

    def guarded_stores_after(self, load: Site) -> frozenset[Site]:
        return self._flows[load.function].guarded_stores_after(load)

    def follows_fused_butterfly(self, store: Site) -> bool:
        return store in self._flows[store.function].after_fused_butterflies

    def _decode(self, source: PtxFunction) -> Function:
        names, end = Names(source, self), Statement("ret", start=source.end - 1, end=source.end)
        parameters = () if source.is_kernel else _slots(names, source.parameters)
        results = _slots(names, source.results)
        sites = [Site(source.name, *numbered) for numbered in enumerate([*source.body.statements, end])]
        blocks, loops = rank_blocks(cut_into_blocks(source.name, [decode(site, names) for site in sites])[0])
        live = find_live(blocks)
        for loop in loops:
            loop[0].loop = describe_loop(loop, live[loop[0]])
        ops = [op for block in blocks for op in block.ops]
        self._flows[source.name] = Flows(ops)
        trace_shared(ops, live[blocks[0]])
        if source.is_kernel:
            self.written = written_parameters(ops)
        return Function(
            entry=blocks[0],
            unwritten=tuple(names.registers[number] for number in live[blocks[0]]),
            frame_size=names.frame_size,
            frame_align=names.frame_align,
            parameters=parameters,
            results=results,
            register_names={register.number: register.name for register in names.registers},
            most_live=mark_dead(blocks, live),
        )


def _slots(names: Names, declarations: list[Declaration]) -> tuple[Register | Variable, ...]:
    slots = list[Register | Variable]()
    for declaration in declarations:
        found = names.find(0, declaration.name)
        if isinstance(found, list) and len(found) == 1:
            slots.append(found[0])
        elif isinstance(found, Variable) and found.space == "local":
            slots.append(found)
        else:
            raise malformed(f"{declaration.name} cannot be a parameter or a result of {names.function.name}")
    return tuple(slots)
