"""`!mem.cache_hint`, which LLVM 22 ignores, becomes the qualifiers that LLVM 24 prints."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ...ir.instructions import Instruction
from ...ir.layout import Layout
from ...ir.module import Module
from ...ir.source import Edit
from ...ir.types import GENERIC, GLOBAL
from ...ptx.body import Statement
from ...ptx.declarations import type_bytes
from ...ptx.marks import mark, rewrite_marked
from ...tables import words
from ...tables.rules import Target, lowest_ptx, version_text
from ..analysis.module import Analysis

if TYPE_CHECKING:
    from ...diagnostics.record import Diagnostic

_KEY = "!mem.cache_hint"
_EVICTIONS = {
    "first": "evict_first",
    "last": "evict_last",
    "unchanged": "evict_unchanged",
    "no_allocate": "no_allocate",
}
# For an instruction of IR: the one that it becomes, and the hints that this takes.
_ACCESSES = {
    "load": ("ld", ["l1_eviction", "l2_eviction", "l2_cache_hint", "l2_prefetch_size"]),
    "store": ("st", ["l1_eviction", "l2_eviction", "l2_cache_hint"]),
    "atomicrmw": ("atom", ["l2_cache_hint"]),
}
_POLICY = "L2::cache_hint"


class Hinted(NamedTuple):
    marks: list[Edit]
    version: int
    notes: list["Diagnostic"]


def mark_hints(analysis: Analysis, target: Target, version: int, is_version_fixed: bool) -> Hinted:
    module, marks, notes = analysis.module, list[Edit](), []
    for _, access in module.instructions(_KEY):
        kept, mnemonic = [], _ACCESSES.get(access.opcode, ("", []))[0]
        for key, value in _hints(module, access):
            qualifier, problem = _qualifier(key, value), _obstacle(access, key, analysis.layout)
            if qualifier and not problem:
                needs = words.needs(Statement(f"{mnemonic}.global.{qualifier}.b32"))
                need = lowest_ptx([need.requirement for need in needs], target)
                if need and (not is_version_fixed or need <= version):
                    version = max(version, need)
                    kept.append(f"{qualifier}={value}" if qualifier == _POLICY else qualifier)
                    continue
                problem = f"it needs PTX {version_text(need)}" if need else f"{target.name} lacks it"
            message = f"the hint nvvm.{key} is dropped: {problem or f'it has no value {value}'}"
            notes.append(module.report("cache-hint", message, access.opcode_span))
        if kept:
            marks += access.before(mark("hint", mnemonic, *kept)), access.after(mark("hint"))
    return Hinted(marks, version, notes)


def _hints(module: Module, access: Instruction) -> Iterator[tuple[str, str]]:
    """The attachment lists operand numbers, each with a node of keys and values."""
    for node in map(module.node, module.node(access.attachments[_KEY]).items):
        for key, value in zip(node.items[::2], node.items[1::2], strict=False):
            if key.string and key.string.startswith("nvvm.") and value.string != "normal":
                yield key.string.removeprefix("nvvm."), value.string or str(value.integer)


def _qualifier(key: str, value: str) -> str | None:
    if key == "l1_eviction" and value in _EVICTIONS:
        return f"L1::{_EVICTIONS[value]}"
    if key == "l2_eviction" and value in ("first", "last"):
        return f"L2::{_EVICTIONS[value]}"
    if key == "l2_prefetch_size" and value in ("64B", "128B", "256B"):
        return f"L2::{value}"
    return _POLICY if key == "l2_cache_hint" and value.lstrip("-").isdecimal() else None


def _obstacle(access: Instruction, key: str, layout: Layout) -> str | None:
    if key not in _ACCESSES.get(access.opcode, ("", []))[1]:
        return f"{access.opcode} does not take it"
    if access.pointer.type.space not in (GENERIC, GLOBAL):
        return "only global memory has a cache"
    if "volatile" in access.flags and access.orderings and access.opcode != "atomicrmw":
        return "a volatile atomic access may be .mmio, which takes no hint"
    if "volatile" in access.flags and access.opcode != "atomicrmw" and key != "l2_prefetch_size":
        return "a volatile access does not take it"
    if key == "l2_eviction" and layout.size(access.accessed) != 32:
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
    cut = next(i for i, part in enumerate(parts) if type_bytes(part) or part in ("v2", "v4", "v8"))
    opcode = ".".join([*parts[:cut], *(hint.partition("=")[0] for hint in hints), *parts[cut:]])
    policy = next((hint.partition("=")[2] for hint in hints if "=" in hint), None)
    if policy is None:
        return f"{opcode}{statement.text};"
    return f"{{ .reg .b64 %policy; mov.b64 %policy, {policy}; {opcode}{statement.text}, %policy; }}"
