"""Which instruction of the IR each instruction of the PTX comes from.

The module is compiled once more, with a line table whose lines number its instructions. Only a report needs
that.
"""

from difflib import SequenceMatcher

from ...diagnostics import CompileError
from ...ir.body import Body
from ...ir.instructions import Call, Instruction
from ...ir.module import Module
from ...ir.source import Edit, Span
from ...ptx.module import Module as PtxModule
from .. import pipeline
from ..options import Options

_UNIT = """!llvm.dbg.cu = !{{!{unit}}}
!llvm.module.flags = !{{!{version}}}
!{unit} = distinct !DICompileUnit(language: DW_LANG_C, file: !{file}, emissionKind: DebugDirectivesOnly)
!{file} = !DIFile(filename: "{name}", directory: ".")
!{version} = !{{i32 2, !"Debug Info Version", i32 3}}
!{type} = !DISubroutineType(types: !{{}})"""
_FILE = "instructions of the IR"
_ACCESSES = "load", "store", "atomicrmw", "cmpxchg", "va_arg", "call"


def _numbered(module: Module) -> tuple[Module, list[tuple[Body, Instruction]]]:
    first = 1 + max((int(name[1:]) for name in module.nodes if name[1:].isdecimal()), default=0)
    unit, file, version, type_ = range(first, first + 4)
    nodes = [_UNIT.format(unit=unit, file=file, version=version, type=type_, name=_FILE)]
    edits, instructions, number = list[Edit](), list[tuple[Body, Instruction]](), type_
    for function in module.functions:
        scope = number = number + 1
        edits.append(function.body_span.preceded(f" !dbg !{scope} "))
        fields = f"file: !{file}, type: !{type_}, spFlags: DISPFlagDefinition, unit: !{unit}"
        nodes.append(f'!{scope} = distinct !DISubprogram(name: "f{scope}", {fields})')
        for instruction in function.body.instructions():
            instructions.append((function.body, instruction))
            number += 1
            edits.append(instruction.span.followed(f", !dbg !{number}"))
            nodes.append(f"!{number} = !DILocation(line: {len(instructions)}, scope: !{scope})")
    return module.edited([*edits, module.appended("\n".join(nodes))]), instructions


def _folded_load(body: Body, user: Instruction) -> Instruction:
    """LLVM gives a load the line of a cast that it folds in. With two loads, it is not known which."""
    if user.opcode in _ACCESSES:
        return user
    loads = {one for one in map(body.definition, user.operands) if one and one.opcode == "load"}
    return loads.pop() if len(loads) == 1 else user


class IrLines:
    def __init__(self, module: Module, options: Options, ptx: str) -> None:
        self.module = module
        self._plain = PtxModule(ptx)
        self._marked = PtxModule("")
        self._instructions: list[tuple[Body, Instruction]] = []
        self._lines: dict[str, dict[int, int]] = {}
        if "!llvm.dbg.cu" in module.nodes:
            return
        try:
            numbered, self._instructions = _numbered(module)
            self._marked = PtxModule(pipeline.compile_module(numbered, options._replace(werror=False)).text)
        except CompileError:  # The report then points into the PTX.
            return

    def _lines_of(self, name: str) -> dict[int, int]:
        """By the number of a statement. Line tables may move a few."""
        if name not in self._marked.functions:
            return {}
        plain, marked = (one.functions[name].body.statements for one in (self._plain, self._marked))
        opcodes = [[statement.opcode for statement in statements] for statements in (plain, marked)]
        runs = (
            [(0, 0, len(plain))]
            if opcodes[0] == opcodes[1]
            else SequenceMatcher(None, opcodes[0], opcodes[1]).get_matching_blocks()
        )
        lines, files = dict[int, int](), self._marked.files
        for ours, theirs, count in runs:
            for step, statement in enumerate(marked[theirs : theirs + count]):
                own = (line for file, line, _ in statement.location if files.get(file, "").endswith(_FILE))
                lines[ours + step] = next(own, 0)
        return lines

    def span(self, function: str, number: int) -> Span | None:
        if function not in self._lines:
            self._lines[function] = self._lines_of(function)
        line = self._lines[function].get(number)
        if not line:
            return None
        body, instruction = self._instructions[line - 1]
        if self._plain.functions[function].body.statements[number].opcode.startswith("ld."):
            instruction = _folded_load(body, instruction)
        span = instruction.callee_span if isinstance(instruction, Call) else instruction.opcode_span
        return span if span.line else None  # Bitcode has no lines.
