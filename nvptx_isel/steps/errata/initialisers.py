"""Respell the type and the initialiser of a global, part by part, with every offset kept."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ...ir.constants import UNDEFINED, members
from ...ir.expressions import read_value
from ...ir.syntax import plain_name, read_type, split, unmask
from ...regexes import regex
from .common import Repair, Subject

_ARRAY = regex(r"\[([0-9]{1,18}) ?x ?(.*)\]", re.S)
_DEEPEST = 64


class Unreadable(Exception):
    """A part of the initialiser is no literal."""


def respell_globals(
    subject: Subject,
    new_type: Callable[[str, bool], str | None],
    new_value: Callable[[str, str], str],
    even_if_blank: bool = False,
) -> Iterator[Repair]:
    """`new_type` is given each scalar or vector type, and whether it is inside an aggregate."""
    retyped: dict[tuple[str, bool], str] = {}

    def retype(type_: str, depth: int) -> str:
        key = type_, depth > 0
        if key not in retyped and depth < _DEEPEST:
            retyped[key] = type_
            retyped[key] = (
                _retyped(subject, type_, lambda inner: retype(inner, depth + 1)) or new_type(*key) or type_
            )
        return retyped.get(key, type_)

    def revalue(type_: str, value: str, depth: int) -> str:
        if retype(type_, depth) == type_ or value in (*UNDEFINED, "zeroinitializer"):
            return value
        if new_type(type_, depth > 0):
            return new_value(type_, value)
        parts = members(value)
        if parts is None:
            raise Unreadable
        inside = ", ".join(f"{retype(t, depth + 1)} {revalue(t, v, depth + 1)}" for t, v in parts)
        return {"[": f"[{inside}]", "{": f"{{ {inside} }}", "<": f"<{{ {inside} }}>"}[value[0]]

    text = subject.source.masked
    for variable in subject.symbols.variables():
        type_, (start, end) = variable.type, variable.type_span
        if retype(type_, 0) == type_:
            continue
        value_start, value_end = (end, end) if variable.is_external else read_value(text, end)
        value = text[value_start:value_end]
        if value in (*UNDEFINED, "zeroinitializer", "") and not even_if_blank:
            continue
        try:
            new = f" {retype(type_, 0)} {revalue(type_, value, 0) if value else ''}"
        except Unreadable:
            message = f"LLVM 22 would write the initialiser of {variable.name} wrongly"
            raise subject.refusal(message, variable.name_span, "write it with integer literals") from None
        yield Repair(variable.name_span[0], [(start, value_end, unmask(new))])


def _retyped(subject: Subject, type_: str, retype: Callable[[str], str]) -> str | None:
    """An aggregate with new types for its parts. None for any other type."""
    if type_.startswith("%"):
        body = subject.symbols.types.get(plain_name(type_), "")
        new = retype(body)
        return type_ if new == body else new
    if array := _ARRAY.fullmatch(type_):
        element = read_type(array[2])[0]
        return type_ if retype(element) == element else f"[{array[1]} x {retype(element)}]"
    if not type_.startswith(("{", "<{")):
        return None
    old = [read_type(item)[0] for item in split(type_[type_.index("{") + 1 : type_.rfind("}")])]
    new_members = list(map(retype, old))
    if new_members == old:
        return type_
    return f"<{{ {', '.join(new_members)} }}>" if type_[0] == "<" else f"{{ {', '.join(new_members)} }}"


def unsigned(type_: str, value: str) -> int:
    width = int(type_[1:])
    if value in (*UNDEFINED, "zeroinitializer", "false", "true"):
        return int(value == "true")
    if re.fullmatch(r"-?\d{1,4000}", value):
        return int(value) % (1 << width)
    if re.fullmatch(r"u0x[0-9a-fA-F]+", value):
        return int(value[3:], 16) % (1 << width)
    raise Unreadable


def lane_values(lanes: int, value: str) -> list[str]:
    if splat := re.fullmatch(r"splat\s*\((.*)\)", value, re.S):
        element_end = read_type(splat[1])[1]
        return [splat[1][element_end:].strip() for _ in range(lanes)]
    parts = members(value)
    if parts is None or len(parts) != lanes:
        raise Unreadable
    return [lane for _, lane in parts]
