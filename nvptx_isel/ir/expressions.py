"""Read an instruction or a constant expression: its opcode, flags and operands, with their positions."""

import re
from typing import NamedTuple

from ..regexes import regex
from .source import Span
from .syntax import END, NAME, START, closing, plain_name, read_operand, read_type, spans, unescape, unmask

CASTS = "addrspacecast", "bitcast", "ptrtoint", "ptrtoaddr", "inttoptr", "zext", "sext", "trunc", "freeze"
ARITHMETIC = "add", "sub", "mul", "shl", "lshr", "ashr", "or", "and", "xor", "urem", "srem", "udiv", "sdiv"
FAST_MATH = "fast|nnan|ninf|nsz|arcp|contract|afn|reassoc"

_CONVERSIONS = *CASTS, "fptoui", "fptosi", "sitofp", "uitofp", "fpext", "fptrunc"
_ONE_TYPE = *ARITHMETIC, "icmp", "fcmp"
_ELEMENT_FIRST = "getelementptr", "alloca", "load"
_OTHERS = "select", "phi", "store", "atomicrmw", "cmpxchg", "extractvalue", "va_arg", "fneg"
_VECTORS = "extractelement", "insertelement", "shufflevector"
_READ = frozenset([*_CONVERSIONS, *_ONE_TYPE, *_ELEMENT_FIRST, *_OTHERS, *_VECTORS])
_OPERANDS = {
    **dict.fromkeys([*_CONVERSIONS, "load", "va_arg", "fneg"], 1),
    **dict.fromkeys([*_ONE_TYPE, "store", "atomicrmw", "extractelement"], 2),
    **dict.fromkeys(["select", "cmpxchg", "insertelement", "shufflevector"], 3),
}
"""An instruction with another number is not read, and is left for LLVM to refuse."""
_FLAG = (
    rf"inbounds|n[us]+w|disjoint|nneg|nonnull|exact|samesign|atomic|volatile|weak|{FAST_MATH}"
    r"|[ous]?(?:eq|ne|[gl][te])|ord|uno|true|false"
    r"|xchg|f?add|f?sub|n?and|x?or|[uf]?m(?:ax|in)(?:imum)?|u(?:inc|dec)_wrap|usub_(?:cond|sat)"
)
_OPCODE = regex(
    rf"\s*([a-z_]+){END}"
    rf"((?:\s*(?:(?:{_FLAG}){END}|inrange\s*\([^()]*\)))*\s*\(?)",
    re.A,
)
_CALL = regex(
    rf'\s*(?:(?:tail|musttail|notail)\s+)?call{END}([^@=]*?)(?:([@%]{NAME})|asm\s[^"]*"([^"]*)"\s*,\s*"([^"]*)")\s*\(',
    re.A,
)
_VALUE = regex(
    rf"\s*(?:[%@]{NAME}|[-+]?\d[\w.]*(?:(?<=[eE])[-+]\d+)?|(?:true|false|null|undef|poison|zeroinitializer){END}"
    rf'|[us]0x\w+|c"[^"]*"|([<\[{{]|[a-z][\w\s]*?(?:inrange\s*\([^()]*\)\s*)?\()|\w+)',
    re.A,
)
_COMMA = regex(r"\s*,(?!\s*(?:!|align\b|addrspace\b))")
_INCOMING = regex(r"\s*,?\s*\[")
_TO = regex(r"\s+to\b")
_ORDER = r"(?:\s*syncscope\s*\([^()]*\))?(?:\s*(?:unordered|monotonic|acquire|release|acq_rel|seq_cst)\b)*"
_TAIL = regex(rf"{_ORDER}(?:\s*,\s*(?:align\s+\d+|addrspace\s*\(\s*\d+\s*\)))*")
_ATTRIBUTES = (
    r"(?:\s*(?:#\d+|(?:convergent|nounwind|read(?:none|only)|writeonly|willreturn|no(?:builtin|inline|merge"
    r'|return|duplicate|sync|free|callback)|alwaysinline|cold|strictfp)\b(?!:)|memory\s*\([^()]*\)|"[^"]*"(?!:)'
    r'(?:\s*=\s*"[^"]*")?|\[[^\]]*\]))*'
)
_ATTACHMENTS = regex(rf"{_ATTRIBUTES}((?:\s*,\s*!{NAME}\s+!(?:\d+|\{{[^{{}}]*\}}|\w+\([^()]*\)))*)", re.A)
_LEAD_IN = regex(rf"(?:(%{NAME})\s*=\s*)?(?:{START}(?:tail|musttail|notail)\s+)?\Z", re.A)


class Expression(NamedTuple):
    opcode: str
    """`call` for a call of a function, and `asm` for one of inline asm."""
    flags: str
    """The words after the opcode. For a call, those before the callee; for asm, the constraints."""
    type: str
    """The element type of a `getelementptr`, `alloca` or `load`; the result of a cast, `phi` or `va_arg`."""
    operands: list[tuple[str, str]]
    """Types and values."""
    spans: list[Span]
    """Where each value stands."""
    end: int
    """Past the operands and the tail. Attributes and metadata may follow."""
    tail: str = ""
    """The scope, ordering and alignment of an access. The name of a callee, or the text of asm."""
    labels: tuple[str, ...] = ()
    """The block that each operand of a `phi` comes from."""


def read_value(text: str, start: int) -> Span:
    found = _VALUE.match(text, start)
    if not found:
        return start, start
    end = max(found.end(), closing(text, found.end() - 1)) if found[1] else found.end()
    return found.end() - len(found[0].lstrip()), end


def read_expression(text: str, start: int = 0) -> Expression | None:
    """The instruction or constant expression at `start`, if it is of a kind that is read."""
    head = _OPCODE.match(text, start)
    if not head or head[1] not in _READ:
        return _read_call(text, start)
    opcode, flags = head.groups()
    type_, position = read_type(text, head.end())
    if opcode == "phi":
        return _read_phi(text, flags, type_, position)
    element, types, places = "", [], []
    if opcode in _ELEMENT_FIRST:
        element = type_
    else:
        types.append(type_)
        places.append(read_value(text, position))
        position = places[-1][1]
    names_one_type = opcode in _ONE_TYPE and not flags.endswith("(")
    while comma := _COMMA.match(text, position):
        other, position = (type_, comma.end()) if names_one_type else read_type(text, comma.end())
        if opcode == "va_arg":
            element = other
            break
        types.append(other)
        places.append(read_value(text, position))
        position = places[-1][1]
    if opcode in _CONVERSIONS:
        element = type_
        if to := _TO.match(text, position):
            element, position = read_type(text, to.end())
    if len(places) != _OPERANDS.get(opcode, len(places)) or (
        opcode.endswith("cmp") and not flags.strip(" (")
    ):
        return None
    tail = _TAIL.match(text, position)
    end = tail.end() if tail else position
    operands = [(kind, text[first:last]) for kind, (first, last) in zip(types, places, strict=True)]
    return Expression(opcode, flags, element, operands, places, end, text[position:end])


def _read_phi(text: str, flags: str, type_: str, position: int) -> Expression:
    places, labels = [], []
    while (bracket := _INCOMING.match(text, position)) and (end := closing(text, bracket.end() - 1)) > 0:
        position, items = end, spans(text, bracket.end(), end - 1)
        if len(items) == 2:
            places.append(items[0])
            labels.append(plain_name(text[items[1][0] : items[1][1]]))
    operands = [(type_, text[first:last]) for first, last in places]
    return Expression("phi", flags, type_, operands, places, position, "", tuple(labels))


def _read_call(text: str, start: int) -> Expression | None:
    head = _CALL.match(text, start)
    if not head or (end := closing(text, head.end() - 1)) < 0:
        return None
    operands, places = [], []
    for first, last in spans(text, head.end(), end - 1):
        operand = read_operand(text[first:last])
        operands.append((operand.type, operand.value))
        places.append((last - len(operand.value), last))
    if head[2]:
        return Expression("call", head[1], "", operands, places, end, plain_name(head[2]))
    return Expression("asm", unmask(head[4]), "", operands, places, end, unescape(unmask(head[3])))


def attachments(text: str, end: int) -> tuple[str, int]:
    """The metadata after an instruction's operands, and where the whole instruction ends."""
    found = _ATTACHMENTS.match(text, end)
    assert found, "every part is optional"
    return found[1], found.end()


def debug_location(metadata: str) -> str:
    found = re.search(r",\s*!dbg\s+!\d+", metadata)
    return found[0] if found else ""


def lead_in(text: str, opcode: int) -> tuple[int, str]:
    """Where the instruction with an opcode at this position begins, and the name of its result, if any."""
    start = opcode
    for _ in range(4):  # At most a name, an equals sign and `tail` stand before the opcode.
        while start and text[start - 1].isspace():
            start -= 1
        while start and not text[start - 1].isspace():
            start -= 1
    found = _LEAD_IN.search(text, start, opcode)
    assert found, "every part is optional"
    return found.start(), found[1] or ""
