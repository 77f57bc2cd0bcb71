"""Work around what LLVM 22 gets wrong and LLVM 24 gets right. docs/errata.md lists the kinds.

Each kind has a file, which is imported only when a module has its clues. The file can go when its
test in tests/steps/errata/test_stock_llvm.py fails.
"""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from ...ir.source import Source
from ...options import Options
from ...tables.rules import Target
from .common import Subject, Workaround

# A kind, and its clues: the text must have every word of one of them. They are applied in this order.
KINDS = {
    "odd-global": ["global", "constant"],
    "packed-global": ["global <", "constant <"],
    "padded-vector": ["global <", "constant <"],
    "empty-parameter": ["{}", "{ }", "[0", "[ 0"],
    "short-byval": ["byval"],
    "odd-parameter": ["ptx_kernel", "cc 71", "cc71", "nvvm.annotations"],
    "internal-kernel": ["internal", "private"],
    "byval-compare": ["byval icmp"],
    "local-alloca": ["alloca addrspace"],
    "va-arg": ["va_arg"],
    "overlap": ["load store"],
    "rounding": ["lround.", "lrint.", "llvm.modf."],
    "float-to-i1": ["fptoui", "fptosi"],
    "i1-to-bf16": ["sitofp bfloat"],
    "i128": ["itofp", "fptoui", "fptosi", "lround.", "lrint."],
    "zero-clamp": ["fcmp select"],
    "shift-guard": ["icmp shl", "icmp lshr", "icmp ashr"],
    "shl-nsw": ["shl nsw"],
    "stride": ["getelementptr"],
    "offset": ["getelementptr"],
    "bf16-ftz": ["bfloat denormal-fp-math"],
    "singlethread": ["singlethread"],
    "cluster-scope": ["syncscope cluster"],
    "atomic-order": ["atomicrmw", "seq_cst 128"],
}

# These mend the optimiser itself, so they come before it.
KINDS_OF_THE_OPTIMISER = {"zero-widened": ["fpext fcmp"]}


class Applied(NamedTuple):
    kind: str
    source: Source
    at: int


class Mended(NamedTuple):
    source: Source
    settings: dict[str, str]
    patches: tuple[Callable[[str], str], ...]
    applied: list[Applied]


def work_around(
    source: Source,
    target: Target,
    options: Options,
    only_ir: bool = False,
    kinds: dict[str, list[str]] = KINDS,
) -> Mended:
    """`only_ir` leaves out what needs an option of LLVM or a change to the PTX."""
    subject = Subject(source, target, options.short_ptr)
    settings, patches, applied = dict[str, str](), [], list[Applied]()
    for kind, clues in kinds.items():
        if not subject.source.may_have(*clues):
            continue
        workaround: Workaround = import_module(f".{kind.replace('-', '_')}", __name__).WORKAROUND
        repairs = list(workaround.find(subject))
        if not repairs:
            continue
        applied += (Applied(kind, subject.source, repair.at) for repair in repairs)
        edits = [edit for repair in repairs for edit in repair.edits]
        if not only_ir:
            edits += (edit for repair in repairs for edit in repair.marks)
            settings |= workaround.settings
            if workaround.patch:
                patches.append(workaround.patch)
        if edits:
            subject = Subject(subject.source.edited(edits), target, options.short_ptr)
    return Mended(subject.source, settings, tuple(patches), applied)
