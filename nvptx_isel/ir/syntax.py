"""Tokens, brackets, types and operands.

Everything here reads *masked* text. Masking keeps every position, blanks comments, and moves the
ASCII characters inside quotes to lone surrogates, which no input contains. So no pattern can match
inside a string or a comment, and `unmask` still recovers any string.
"""

import re
from typing import NamedTuple

from ..regexes import regex

_HIDE = {code: 0xD800 + code for code in range(128)}
_SHOW = {hidden: code for code, hidden in _HIDE.items()}
_STRING_OR_COMMENT = regex(r'"([^"]*)("?)|;[^\r\n]*|/\*.*?(?:\*/|\Z)', re.S)

NAME = r'(?:[-\w.$]++|"[^"]*+")'
"""What follows `%` or `@`."""
START = r"(?<![-\w.$%@!#])"
END = r"(?![-\w.$:])"
"""Put around a keyword, these keep it from matching in a name or a label."""

_BRACKET = regex(r"[()\[\]{}<>]")
_BRACKET_OR_COMMA = regex(r"[()\[\]{}<>,]")
FLOAT_TYPES = "half|bfloat|float|double|fp128|x86_fp80|ppc_fp128"
_TYPE_WORD = rf"(?:[ib]\d+|ptr|void|{FLOAT_TYPES}|metadata|token|label)"
_TYPE_START = regex(rf"\s*(?:({_TYPE_WORD}\b|%{NAME})|[\[{{<])", re.A)
_TYPE_SUFFIX = regex(r"\s*(?:addrspace\s*\(\s*(\d{1,8})\s*\)(?:\s*(\*))?|(\*)|\()", re.A)
_ATTRIBUTE = regex(r'\s*(?:(?:align|cc)\s+\d+|"[^"]*"(?:\s*=\s*"[^"]*")?|(\w+)(\s*\()?)', re.A)
_VALUE_WORD = regex(
    r"\d.*|[usf]0x.*|c|true|false|null|none|undef|poison|zeroinitializer|splat|getelementptr|bitcast"
    r"|addrspacecast|inttoptr|ptrto.*|trunc|[sz]ext|add|sub|mul|shl|and|or|xor|select|.*element"
)
_TYPE_ONLY = regex(_TYPE_WORD)
_PLAIN_OPERAND = regex(r"(i\d+|ptr|ptr addrspace\([1-9]\)) (%[-\w.$]+)", re.A)
_INTEGER = regex(r"(-?\d{1,40})|([us])0x([0-9a-fA-F]{1,32})", re.A)


def mask(text: str) -> str:
    return _STRING_OR_COMMENT.sub(_masked, text)


def _masked(match: re.Match[str]) -> str:
    inside = match[1]
    return " " * len(match[0]) if inside is None else f'"{inside.translate(_HIDE)}{match[2]}'


def unmask(text: str) -> str:
    return text if text.isascii() else text.translate(_SHOW)


def hidden(text: str) -> str:
    """`text` as it looks inside masked quotes."""
    return text.translate(_HIDE)


def plain_name(token: str) -> str:
    """One spelling for a name, however it is quoted: `%"a\\2Eb"` is `%a.b`."""
    if not token.endswith('"'):
        return token
    name = token[2:-1].translate(_SHOW)
    return token[0] + (unescape(name) if "\\" in name else name)


def unescape(text: str) -> str:
    return re.sub(r"\\(?:\\|([0-9a-fA-F]{2}))", lambda m: chr(int(m[1] or "5C", 16)), text)


def quote(text: str) -> str:
    """An IR string literal that holds `text`."""
    return (
        '"'
        + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in text.encode())
        + '"'
    )


def closing(text: str, opening: int) -> int:
    """The position just past the bracket that closes the one at `opening`, or -1."""
    depth = 0
    for bracket in _BRACKET.finditer(text, opening):
        depth += 1 if bracket[0] in "([{<" else -1
        if not depth:
            return bracket.end()
    return -1


def spans(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Where each comma-separated item of `text[start:end]` stands, without the space around it."""
    cuts, depth = [start - 1], 0
    for mark in _BRACKET_OR_COMMA.finditer(text, start, end):
        if mark[0] != ",":
            depth += 1 if mark[0] in "([{<" else -1
        elif not depth:
            cuts.append(mark.start())
    found = []
    for comma, stop in zip(cuts, [*cuts[1:], end], strict=True):
        item = text[comma + 1 : stop].lstrip()
        found.append((stop - len(item), stop - len(item) + len(item.rstrip())))
    return found if len(found) > 1 or found[0][0] < found[0][1] else []


def split(text: str) -> list[str]:
    """The comma-separated items of `text`."""
    return [text[start:end] for start, end in spans(text, 0, len(text))]


def read_type(text: str, start: int = 0) -> tuple[str, int]:
    """The type at `start` and its end, or "" if there is none. A typed pointer reads as `ptr`.

    A function type reads as its result, since the arguments of a call repeat the rest.
    """
    first = _TYPE_START.match(text, start)
    end = -1 if not first else first.end() if first[1] else closing(text, first.end() - 1)
    if not first or end < 0:
        return "", start
    type_ = first[1] or re.sub(r"(?<=[<\[]) | (?=[>\]])", "", " ".join(text[start:end].split()))
    while suffix := _TYPE_SUFFIX.match(text, end):
        if suffix[0].endswith("("):
            after = closing(text, suffix.end() - 1)
            if after < 0:
                break
            end = after
        elif suffix[2] or suffix[3] or type_ == "ptr":
            space = int(suffix[1] or 0)
            type_, end = f"ptr addrspace({space})" if space else "ptr", suffix.end()
        else:
            break
    return type_, end


def skip_attributes(text: str, start: int, *, before_type: bool = False) -> int:
    """The position past the attributes and flags that stand before a value, or before a type."""
    stop = _TYPE_ONLY if before_type else _VALUE_WORD
    while (word := _ATTRIBUTE.match(text, start)) and not (word[1] and stop.fullmatch(word[1])):
        end = closing(text, word.end() - 1) if word[2] else word.end()
        if end < 0:
            break
        start = end
    return start


class Operand(NamedTuple):
    """A typed value, or a parameter. The text is masked."""

    type: str
    value: str
    integer: int | None = None
    """The value of an integer constant: signed, except that a true `i1` is 1."""
    attributes: str = ""
    kind: str = "%"
    """`%` for a register, `#` for an integer constant, `@` for any other constant."""
    offset: int = 0
    """What inline asm adds to an address."""
    is_mapped: bool = False
    """Whether inline asm maps an address to another CTA."""


def read_operand(text: str) -> Operand:
    if plain := _PLAIN_OPERAND.fullmatch(text):
        return Operand(plain[1], plain[2])
    type_, type_end = read_type(text)
    value_start = skip_attributes(text, type_end)
    value = text[value_start:].strip()
    integer = read_integer(type_, value)
    kind = "%" if value.startswith("%") else "@" if integer is None else "#"
    return Operand(type_, value, integer, text[type_end:value_start], kind)


def by_value_type(operand: Operand) -> str | None:
    """What a `byval` pointer points to."""
    found = re.search(r"\bbyval\s*\(", operand.attributes)
    return read_type(operand.attributes, found.end())[0] if found else None


class _CutInTwo(Exception):
    """A comma inside brackets was taken for the end of an operand."""


class OperandReader(dict[str, Operand]):
    """Operands by their text. A module repeats few of them many times."""

    def __missing__(self, text: str) -> Operand:
        if "," in text or sum(map(text.count, "([{<")) != sum(map(text.count, ")]}>")):
            raise _CutInTwo
        operand = self[text] = read_operand(text)
        return operand

    def read_list(self, text: str) -> tuple[Operand, ...]:
        try:
            return tuple(map(self.__getitem__, text.split(", "))) if text.strip() else ()
        except _CutInTwo:
            return tuple(self.get(item) or self.setdefault(item, read_operand(item)) for item in split(text))


def read_integer(type_: str, value: str) -> int | None:
    if not type_.startswith("i") or len(type_) > 4:
        return None
    if value == "zeroinitializer" or (type_ == "i1" and value in ("true", "false")):
        return int(value == "true")
    literal = _INTEGER.fullmatch(value)
    if not literal:
        return None
    number = int(literal[1]) if literal[1] else int(literal[3], 16)
    if literal[2] == "s" and number:  # LLVM takes the highest set bit of an `s0x` literal as its sign.
        number -= 1 << number.bit_length()
    size = 1 << int(type_[1:])
    number %= size
    return number - size if number >= size // 2 and size > 2 else number


def integer_text(type_: str, number: int) -> str:
    """A constant as LLVM prints it."""
    return str(bool(number)).lower() if type_ == "i1" else str(number)


def vector(type_: str) -> tuple[int, str]:
    """The lanes and the element of a type. A scalar has no lanes."""
    found = re.fullmatch(r"<([0-9]{1,9}) ?x ?(.*)>", type_)
    return (int(found[1]), found[2]) if found else (0, type_)


def with_element(type_: str, element: str) -> str:
    """A type of the same shape."""
    lanes = vector(type_)[0]
    return f"<{lanes} x {element}>" if lanes else element


def splat(type_: str, value: str) -> str:
    """A constant of a scalar type, or a vector of it."""
    lanes, element = vector(type_)
    return f"splat ({element} {value})" if lanes else value


def integer_width(type_: str) -> int | None:
    """Of an integer type, or of the elements of a vector of one."""
    element = vector(type_)[1]
    return int(element[1:]) if re.fullmatch("i[1-9][0-9]{0,6}", element) else None


def type_suffix(type_: str) -> str:
    """A type as LLVM writes it in the name of an overloaded intrinsic."""
    space = address_space(type_)
    if space is not None:
        return f".p{space}"
    lanes, element = vector(type_)
    scalar = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}.get(element, element)
    return f".v{lanes}{scalar}" if lanes else f".{scalar}"


def fresh_prefix(text: str, stem: str) -> str:
    """A start for the names of new values that no name in `text` has. Numbers would shift the others."""
    prefix = f"{stem}."
    while prefix in text:
        prefix += f"{stem}."
    return prefix


def address_space(type_: str) -> int | None:
    """The address space of a pointer type; None for any other type."""
    return int(type_[14:-1] or 0) if type_.startswith("ptr") else None
