"""`!mem.cache_hint`, which LLVM 22 ignores, becomes the qualifiers that LLVM 24 prints."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ..ir.instructions import Instruction, find_instructions
from ..ir.layout import Layout
from ..ir.source import Edit, Source
from ..ir.symbols import Symbols
from ..ir.syntax import address_space, unmask
from ..options import Options
from ..ptx.marks import mark, rewrite_marked
from ..ptx.tokens import Statement
from ..regexes import regex
from ..tables import words
from ..tables.rules import Target, lowest_ptx, version_text

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic

_KEY = "!mem.cache_hint"
_EVICTIONS = {
    "first": "evict_first",
    "last": "evict_last",
    "unchanged": "evict_unchanged",
    "no_allocate": "no_allocate",
}
_PAIR = regex(r'!"nvvm\.(\w+)"\s*,\s*(?:!"(\w+)"|i64\s+(-?\d{1,20}))')
# For an instruction of IR: the one that it becomes, and the hints that this takes.
_ACCESSES = {
    "load": ("ld", ["l1_eviction", "l2_eviction", "l2_cache_hint", "l2_prefetch_size"]),
    "store": ("st", ["l1_eviction", "l2_eviction", "l2_cache_hint"]),
    "atomicrmw": ("atom", ["l2_cache_hint"]),
}
_POLICY = "L2::cache_hint"


class Hinted(NamedTuple):
    source: Source
    version: int
    notes: list[Diagnostic]


def mark_hints(source: Source, target: Target, version: int, options: Options) -> Hinted:
    symbols, edits, notes = Symbols(source), list[Edit](), []
    layout = Layout(symbols, options.short_ptr)
    for opcode in *_ACCESSES, "cmpxchg", "call":
        for access in find_instructions(symbols, opcode):
            if _KEY not in access.metadata:
                continue
            kept = []
            for key, value in _hints(symbols, access):
                qualifier, problem = _qualifier(key, value), _obstacle(access, key, layout)
                if qualifier and not problem:
                    statement = Statement(
                        f"{_ACCESSES[opcode][0]}.global.{qualifier}.b32", "", "", False, 0, 0
                    )
                    need = lowest_ptx([need.requirement for need in words.needs(statement)], target)
                    if need and (not options.ptx or need <= version):
                        version = max(version, need)
                        kept.append(f"{qualifier}={value}" if qualifier == _POLICY else qualifier)
                        continue
                    problem = f"it needs PTX {version_text(need)}" if need else f"{target.name} lacks it"
                message = f"the hint nvvm.{key} is dropped: {problem or f'it has no value {value}'}"
                notes.append(source.report("cache-hint", message, (access.at, access.at + len(opcode))))
            if kept:
                edits += access.before(mark("hint", _ACCESSES[opcode][0], *kept)), access.after(mark("hint"))
    return Hinted(source.edited(edits), version, notes)


def _hints(symbols: Symbols, access: Instruction) -> Iterator[tuple[str, str]]:
    """The attachment lists operand numbers, each with a node of keys and values."""
    outer = re.search(rf"{_KEY}\s+(!\d+|!\{{[^}}]*\}})", access.metadata)
    listing = symbols.nodes.get(outer[1], outer[1]) if outer else ""
    for node in re.findall(r"!\d+", listing):
        for key, word, number in _PAIR.findall(unmask(symbols.nodes.get(node, ""))):
            if word != "normal":
                yield key, word or number


def _qualifier(key: str, value: str) -> str | None:
    if key == "l1_eviction" and value in _EVICTIONS:
        return f"L1::{_EVICTIONS[value]}"
    if key == "l2_eviction" and value in ("first", "last"):
        return f"L2::{_EVICTIONS[value]}"
    if key == "l2_prefetch_size" and value in ("64B", "128B", "256B"):
        return f"L2::{value}"
    return _POLICY if key == "l2_cache_hint" and value.lstrip("-").isdecimal() else None


def _obstacle(access: Instruction, key: str, layout: Layout) -> str | None:
    expression = access.expression
    if key not in _ACCESSES.get(expression.opcode, ("", []))[1]:
        return f"{expression.opcode} does not take it"
    pointer = expression.operands[1 if expression.opcode == "store" else 0][0]
    if address_space(pointer) not in (0, 1):
        return "only global memory has a cache"
    if "volatile" in expression.flags and expression.opcode != "atomicrmw" and key != "l2_prefetch_size":
        return "a volatile access does not take it"
    shape = layout.shape(expression.type or expression.operands[0][0])
    if key == "l2_eviction" and not (shape and shape.size == 32):
        return "only an access of 256 bits takes it"
    return None


def write_hints(ptx: str) -> str:
    return rewrite_marked(ptx, "hint", _hinted)


def _hinted(statement: Statement, marked: list[str]) -> str | None:
    mnemonic, *hints = marked
    parts = statement.words
    if parts[0] != mnemonic or {"param", "local", "shared", "const", "cas"} & {*parts}:
        return None
    if not {"v8", "v4"} & {*parts} or (parts[-2] == "v4" and not parts[-1].endswith("64")):
        hints = [hint for hint in hints if not hint.startswith("L2::evict")]
    if "volatile" in parts:
        hints = [hint for hint in hints if hint.endswith("B")]
    hints.sort(key=lambda hint: ("evict" not in hint and "L1" not in hint, hint.endswith("B"), hint))
    cut = next(i for i, part in enumerate(parts) if re.fullmatch(r"v\d|[bsuf]\d+\w*|bf16\w*", part))
    opcode = ".".join([*parts[:cut], *(hint.partition("=")[0] for hint in hints), *parts[cut:]])
    policy = next((hint.partition("=")[2] for hint in hints if "=" in hint), None)
    if policy is None:
        return f"{opcode}{statement.operands};"
    return f"{{ .reg .b64 %policy; mov.b64 %policy, {policy}; {opcode}{statement.operands}, %policy; }}"
