"""Put LLVM's refusals on the user's lines."""

import re
from collections.abc import Iterable

from ...diagnostics import about_file
from ...diagnostics.record import Diagnostic
from ...ir.instructions import InlineAsm
from ...ir.messages import first_call, parse_error_span, printed_instruction
from ...ir.module import Module
from ...ir.source import Source, Span
from ..backend.messages import describe_death, message_lines
from ..backend.process import Reply
from ..options import Options
from .culprits import Attempt, culprit

_PARSE_ERROR = re.compile(r"^<string>:(\d+):(\d+): error: (.*)", re.M)
_LLVM_22 = "code outside the tables is compiled by LLVM 22"


def describe_failure(
    module: Module, sent: Source, reply: Reply, options: Options, attempt: Attempt
) -> list[Diagnostic]:
    """`module` is the user's, and `sent` what LLVM was given. `attempt` asks the same of another text."""
    errors = _errors(module, sent, reply, options)
    return [located(error, module, sent, reply, attempt) for error in errors]


def located(error: Diagnostic, module: Module, sent: Source, reply: Reply, attempt: Attempt) -> Diagnostic:
    """An error about the whole file is moved to the line that causes it."""
    span = None if error.line or error.code == "limit" else culprit(module, sent, reply, attempt)
    return (
        module.report(error.code, error.message, span, notes=error.notes, help=error.help) if span else error
    )


def _errors(module: Module, sent: Source, reply: Reply, options: Options) -> list[Diagnostic]:
    if reply.status == "parse":
        return _parse_error(module, sent, reply.text, options)
    if reply.status == "link":
        said = "; ".join(message_lines(reply.text)[:3])
        return [about_file(module.name, "link", f"LLVM cannot link the libraries: {said}")]
    if reply.status == "verify":
        return [_verifier_error(module, reply.text)]
    if "Broken module found" in reply.stderr:  # With debug information the parser verifies, and aborts.
        return [_verifier_error(module, reply.stderr.partition("LLVM ERROR")[0])]
    death = describe_death(module.name, reply, options.timeout)
    return [_bad_constraint(module, death) or death]


def _bad_constraint(module: Module, death: Diagnostic) -> Diagnostic | None:
    named = re.search(r"constraint '(.+)'", death.message)
    for callee, callers in module.callers.items() if named else ():
        codes = callee.constraints.split(",") if isinstance(callee, InlineAsm) else []
        if named and named[1] in (code.lstrip("=&*") for code in codes):
            advice = "NVPTX has the register constraints b, h, r, l, q, f and d, and n for a constant"
            return module.report(
                "llvm", death.message, callers[0].body.calls_of(callee)[0].constraints_span, help=[advice]
            )
    return None


def _parse_error(module: Module, sent: Source, text: str, options: Options) -> list[Diagnostic]:
    found = _PARSE_ERROR.search(text)
    if not found:
        return [about_file(module.name, "syntax", "; ".join(message_lines(text)[:3]))]
    line, column, message = int(found[1]), int(found[2]), found[3][:400]
    if unknown := re.match(r"(?:unknown intrinsic '|use of undefined value '@)(llvm\.[^']*)", message):
        return unknown_intrinsics(module, [unknown[1]], options)
    named = re.search(r"'([%@][^']+)'", message)
    is_about_version = re.search("intrinsic|invalid field", message)
    notes = [f"{_LLVM_22}, which knows no such form of this"] if is_about_version else []
    return [
        module.report(
            "syntax",
            message,
            parse_error_span(module, sent, line, column, named[1] if named else None),
            notes=notes,
        )
    ]


def _verifier_error(module: Module, text: str) -> Diagnostic:
    message, *shown = message_lines(text) or ["the module is broken"]
    notes = shown[:4]
    if "ntrinsic" in message:
        notes.append(f"{_LLVM_22}, which may know another signature")
    culprits = shown[:2][::-1] if "dominate" in message else shown[:2]
    span = next(filter(None, (_find_printed(module, line) for line in culprits)), None)
    return _report(module, "invalid-ir", message.rstrip("!"), span, notes, [])


def _find_printed(module: Module, printed: str) -> Span | None:
    callee = re.fullmatch(r"ptr @(llvm\.[\w.]+)", printed)
    return _first_use(module, callee[1]) if callee else printed_instruction(module, printed)


def _first_use(module: Module, name: str) -> Span | None:
    call, declaration = first_call(module, name), module.symbols.get(f"@{name}")
    return call.callee_span if call else declaration.name_span if declaration else None


def _report(
    module: Module, code: str, message: str, span: Span | None, notes: Iterable[str], help: Iterable[str]
) -> Diagnostic:
    if span:
        return module.report(code, message, span, notes=notes, help=help)
    return about_file(module.name, code, message, notes=notes, help=help)


def unknown_intrinsics(module: Module, names: list[str], options: Options) -> list[Diagnostic]:
    errors = []
    for name in names[:100]:
        nearest = options.model.nearest_names(name)[:1] if name.startswith("llvm.nvvm.") else []
        advice = [
            *(f"did you mean {near}?" for near in nearest),
            "check the spelling; a newer intrinsic can be added with --tables",
        ]
        message = f"LLVM 22 lacks {name}, and no table has it"
        errors.append(_report(module, "unknown-intrinsic", message, _first_use(module, name), [], advice))
    return errors


def cannot_select(module: Module, reply: Reply, cpu: str, version: str, help: Iterable[str]) -> Diagnostic:
    lines, where = message_lines(reply.stderr), f"on {cpu} at PTX {version}"
    notes = [_LLVM_22, *(line for line in lines if line.startswith("In function"))]
    if name := re.search(r"intrinsic %(llvm\.[\w.]+)", lines[0]):
        return _report(
            module,
            "cannot-select",
            f"{name[1]} is not available {where}",
            _first_use(module, name[1]),
            notes,
            help,
        )
    message = f"LLVM has no instruction {where}: {lines[0].removeprefix('Cannot select: ')}"
    return about_file(module.name, "cannot-select", message, notes=notes, help=help)
