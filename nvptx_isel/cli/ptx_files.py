"""`--check` of a file of PTX."""

from ..diagnostics import Line, about_file, about_line
from ..diagnostics.record import Diagnostic
from ..files import read_file
from ..limits import MAX_INPUT_BYTES
from ..ptx.module import Module
from ..validate.module import Mistake, mistakes


def check_ptx(file: str, cpu: str | None) -> tuple[Diagnostic, ...]:
    data = read_file(file, file)
    if len(data) > MAX_INPUT_BYTES:
        return (
            about_file(file, "limit", f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB"),
        )
    module = Module(data.decode("utf-8-sig", "replace"))
    found = mistakes(module, module.functions.values())
    if not found and cpu and cpu != module.target:
        found.append(Mistake("invalid-ptx", f"the PTX is for {module.target}, and -mcpu says {cpu}"))
    return tuple(_diagnostic(file, module, mistake) for mistake in found)


def _diagnostic(file: str, module: Module, mistake: Mistake) -> Diagnostic:
    if not mistake.function:
        return about_file(file, mistake.code, mistake.message, help=mistake.help)
    statement = mistake.function.body.statements[mistake.number]
    number, column, text = module.line_at(statement.start)
    line = Line(file, number, text, column, len(statement.opcode))
    return about_line(line, mistake.code, mistake.message, help=mistake.help)
