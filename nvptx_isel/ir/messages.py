"""Find what a message of LLVM points at."""

from .instructions import Call
from .module import Module
from .parse.cursor import Cursor
from .source import Source, Span
from .types import UNKNOWN_TYPE
from .values import Value, name_of


def parse_error_span(module: Module, sent: Source, line: int, column: int, name: str | None) -> Span:
    """LLVM counts line feeds, and then bytes. `name` is that of a value that its message has."""
    *before, rest = sent.text.split("\n", line - 1)
    width = len(rest[:column].encode(errors="replace")[: column - 1].decode(errors="ignore"))
    offset = sum(map(len, before)) + len(before) + width
    source, start, end = sent.origin(offset, offset)
    added_to = module.instruction_at(Span(source, start - 1, start)) if name and start == end > 0 else None
    if added_to and any(operand.text == name for operand in added_to.operands):
        source, start, end = added_to.span
    cursor = Cursor(source, min(start, max(0, len(source.text.rstrip()) - 1)))
    if end <= start:
        return cursor.here()
    while cursor.start < end and cursor.token != name:  # It is in text that stands for all of this span.
        cursor.take()
    return cursor.here() if cursor.start < end else Span(source, start, end)


def printed_instruction(module: Module, printed: str) -> Span | None:
    """Where an instruction that LLVM has printed stands in the module, if only one place fits."""
    tokens = _tokens(Span(Source(printed, ""), 0, len(printed)))
    if len(tokens) < 2:
        return None
    if tokens[1] == "=":
        value = Value(UNKNOWN_TYPE, "local", name_of(tokens[0]))
        found = [one for function in module.functions if (one := function.body.definition(value))]
    else:
        found = [one for _, one in module.instructions("call" if tokens[0] == "tail" else tokens[0])]
    if len(found) > 1 or tokens[1] != "=":
        found = [
            one for one in found if _is_start_of(_tokens(one.span._replace(end=one.operands_end)), tokens)
        ]
    return found[0].span._replace(end=found[0].operands_end) if len(found) == 1 else None


def _is_start_of(written: list[str], printed: list[str]) -> bool:
    return written == printed[: len(written)]


def _tokens(span: Span) -> list[str]:
    cursor, tokens = Cursor(span.source, span.start), []
    while cursor.token and cursor.start < span.end:
        tokens.append(cursor.take())
    return tokens


def first_call(module: Module, name: str) -> Call | None:
    """Of an intrinsic. LLVM names an overloaded one without its suffix."""
    calls = [call for _, call in module.calls(f"@{name}") if f"{call.callee}.".startswith(f"@{name}.")]
    return min(calls, key=lambda call: call.callee != f"@{name}", default=None)
