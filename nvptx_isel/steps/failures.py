"""Turn what LLVM prints, or how it dies, into diagnostics on the user's lines."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..backend.process import Reply
from ..diagnostics import about_file
from ..ir.calls import find_uses
from ..ir.source import Source, Span
from ..ir.syntax import NAME, mask
from ..limits import MAX_WORKER_MEMORY
from ..options import Options
from ..regexes import regex

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic

_PARSE_ERROR = regex(r"^<string>:(\d+):(\d+): error: (.*)", re.M)
_PREFIX = regex(r"^(?:.*?:\d+:\d+: )?(?:(?:LLVM ERROR|error|warning): )?(?:<unknown>:0:0: )?")
_LLVM_22 = "code outside the tables is compiled by LLVM 22"


def describe_failure(source: Source, sent: Source, reply: Reply, options: Options) -> list[Diagnostic]:
    """`source` is the user's text, and `sent` what LLVM was given."""
    if reply.status == "parse":
        return _parse_error(source, sent, reply.text, options)
    if reply.status == "link":
        return [
            about_file(
                source.name, "link", f"LLVM cannot link the libraries: {'; '.join(_lines(reply.text)[:3])}"
            )
        ]
    if reply.status == "verify":
        return [_verifier_error(source, reply.text)]
    if "Broken module found" in reply.stderr:  # With debug information the parser verifies, and aborts.
        return [_verifier_error(source, reply.stderr.partition("LLVM ERROR")[0])]
    return [describe_death(source.name, reply, options.timeout, source)]


def describe_death(file: str, reply: Reply, timeout: float, source: Source | None = None) -> Diagnostic:
    if reply.status == "timeout":
        advice = "split the largest function, or raise the limit with --timeout"
        return about_file(file, "limit", f"LLVM ran past the time limit of {timeout:g} s", help=[advice])
    if re.search("out of memory|bad_alloc|MemoryError", reply.stderr):
        return about_file(file, "limit", f"LLVM ran past the memory limit of {MAX_WORKER_MEMORY >> 30} GiB")
    lines = _lines(reply.stderr)
    if reply.text.startswith("it could not start"):
        advice = "raise the limits on open files and on processes (ulimit -n and -u)"
        return about_file(file, "llvm", f"LLVM needs a process of its own, and {reply.text}", help=[advice])
    if not lines:
        return about_file(file, "llvm", f"LLVM's process ended without a message ({reply.text or 'killed'})")
    if lines[0].startswith("Traceback"):
        lines = lines[-1:]
    message = re.sub(r".*: (Assertion .*)", r"\1", lines[0])
    if source and (constraint := re.search(r"constraint '(.+)'", message)):
        uses = re.finditer(
            rf'"(?:[^"\n]*,)?[=&*]*{re.escape(constraint[1])}(?:,[^"\n]*)?"(?=\s*\()', source.text
        )
        if use := next(uses, None):
            advice = "NVPTX has the register constraints b, h, r, l, q, f and d, and n for a constant"
            return source.report("llvm", f"LLVM failed: {message}", use.span(), help=[advice])
    return about_file(file, "llvm", f"LLVM failed: {message}", notes=lines[1:4])


def _lines(text: str) -> list[str]:
    """LLVM's lines, without its prefixes, its build paths, and addresses that change from run to run."""
    lines = (_PREFIX.sub("", line.strip()[:400]) for line in text.splitlines()[:40])
    return [re.sub(r"0x[0-9a-f]{8,}:? ?|(?<= executed at )/\S*/", "", line) for line in lines if line]


def _parse_error(source: Source, sent: Source, text: str, options: Options) -> list[Diagnostic]:
    found = _PARSE_ERROR.search(text)
    if not found:
        return [about_file(source.name, "syntax", "; ".join(_lines(text)[:3]))]
    line, column, message = int(found[1]), int(found[2]), found[3][:400]
    if unknown := re.match(r"(?:unknown intrinsic '|use of undefined value '@)(llvm\.[^']*)", message):
        return unknown_intrinsics(source, [unknown[1]], options)
    *before, rest = sent.text.split("\n", line - 1)
    width = len(rest[:column].encode(errors="replace")[: column - 1].decode(errors="ignore"))
    offset = sum(map(len, before)) + len(before) + width
    source, (start, end) = sent.origin((offset, offset))
    named = re.search(r"'([%@][^']+)'", message)
    if named and (at := source.text.find(named[1], start, end)) >= 0:
        start = end = at
    start = min(start, max(0, len(source.text.rstrip()) - 1))
    if end <= start:
        token = re.compile(rf"[%@!#]?{NAME}").match(source.masked, start)
        end = token.end() if token else start + 1
    is_about_version = re.search("intrinsic|invalid field", message)
    notes = [f"{_LLVM_22}, which knows no such form of this"] if is_about_version else []
    return [source.report("syntax", message, (start, end), notes=notes)]


def _verifier_error(source: Source, text: str) -> Diagnostic:
    message, *shown = _lines(text) or ["the module is broken"]
    notes = shown[:4]
    if "ntrinsic" in message:
        notes.append(f"{_LLVM_22}, which may know another signature")
    culprits = shown[:2][::-1] if "dominate" in message else shown[:2]
    span = next(filter(None, (_find_printed(source, line) for line in culprits)), None)
    message = message.rstrip("!")
    if span:
        return source.report("invalid-ir", message, span, notes=notes)
    return about_file(source.name, "invalid-ir", message, notes=notes)


def _find_printed(source: Source, printed: str) -> Span | None:
    """Where a value that LLVM printed stands in the source, if only one place fits."""
    printed = mask(printed)
    if callee := re.fullmatch(r"ptr @(llvm\.[\w.]+)", printed):
        return _first_use(source, callee[1])
    definition = re.match(rf"%{NAME} =", printed)
    for text in printed.partition(", !")[0], definition and definition[0]:
        if text and source.masked.count(text) == 1:
            return source.masked.index(text), source.masked.index(text) + len(text)
    return None


def _first_use(source: Source, name: str) -> Span | None:
    """The first call of an intrinsic. LLVM names an overloaded one without its suffix."""
    for wanted in (lambda other: other == name), (lambda other: other.startswith(name + ".")):
        uses = find_uses(source, wanted)
        for call in [*uses.calls, *uses.declarations]:
            return call.name_span(source)
    return None


def _about_intrinsic(
    source: Source, name: str, code: str, message: str, notes: Iterable[str], help: Iterable[str]
) -> Diagnostic:
    if span := _first_use(source, name):
        return source.report(code, message, span, notes=notes, help=help)
    return about_file(source.name, code, message, notes=notes, help=help)


def unknown_intrinsics(source: Source, names: list[str], options: Options) -> list[Diagnostic]:
    errors = []
    for name in names[:100]:
        nearest = options.model.nearest_names(name)[:1] if name.startswith("llvm.nvvm.") else []
        advice = [
            *(f"did you mean {near}?" for near in nearest),
            "check the spelling; a newer intrinsic can be added with --tables",
        ]
        message = f"LLVM 22 lacks {name}, and no table has it"
        errors.append(_about_intrinsic(source, name, "unknown-intrinsic", message, [], advice))
    return errors


def cannot_select(source: Source, reply: Reply, cpu: str, version: str, help: Iterable[str]) -> Diagnostic:
    first = _lines(reply.stderr)[0]
    where = f"on {cpu} at PTX {version}"
    notes = [_LLVM_22, *(line for line in _lines(reply.stderr) if line.startswith("In function"))]
    if name := re.search(r"intrinsic %(llvm\.[\w.]+)", first):
        message = f"{name[1]} is not available {where}"
        return _about_intrinsic(source, name[1], "cannot-select", message, notes, help)
    message = f"LLVM has no instruction {where}: {first.removeprefix('Cannot select: ')}"
    return about_file(source.name, "cannot-select", message, notes=notes, help=help)


def printed_warnings(file: str, stderr: str) -> list[Diagnostic]:
    """What LLVM printed while it compiled a module all the same."""
    lines = _lines(stderr)
    if not lines:
        return []
    warned = [_PREFIX.sub("", line) for line in stderr.splitlines() if "warning: " in line]
    message = (warned or lines)[0][:400]
    return [about_file(file, "llvm-warning", message, notes=[line for line in lines if line != message][:4])]
