"""What the compiler says about its input: the codes, and the errors that carry them.

`Diagnostic` is a dataclass, and importing `dataclasses` is slow. So on the command's way it is imported
for annotations only, and otherwise when there is something to say.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from .record import Diagnostic as Diagnostic
else:

    def __getattr__(name: str) -> object:
        if name != "Diagnostic":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .record import Diagnostic

        return Diagnostic


Severity = Literal["error", "warning", "note"]

CODES: dict[str, tuple[Severity, str]] = {
    "usage": ("error", "An option or argument has a value that cannot be used."),
    "io": ("error", "A file cannot be read or written."),
    "bitcode": ("error", "LLVM 22 cannot read the bitcode."),
    "limit": ("error", "The input is past a limit on size, nesting, time or memory."),
    "syntax": ("error", "The text is not LLVM IR."),
    "table": ("error", "A table file is broken."),
    "triple": ("error", "The module is not for 64-bit NVPTX."),
    "no-target": ("error", "Neither the options nor the module name one known target."),
    "unknown-intrinsic": ("error", "No table has this name, and LLVM 22 does not know it."),
    "intrinsic-use": ("error", "An intrinsic is used other than by a direct call."),
    "signature": ("error", "The types of a call match no signature of its intrinsic, old or new."),
    "not-constant": ("error", "An immediate operand is not an integer constant."),
    "immediate-range": ("error", "An immediate operand is out of its range."),
    "no-such-form": ("error", "The name and immediates ask for an instruction that PTX does not have."),
    "target-feature": ("error", "The target lacks a feature that the call needs."),
    "ptx-version": ("error", "The PTX version is too old for the target or for the call."),
    "newer-ir": ("error", "The IR uses a construct of LLVM 23 or 24 that LLVM 22 cannot express."),
    "invalid-ir": ("error", "LLVM's verifier rejects the module."),
    "cannot-select": ("error", "LLVM 22 has no instruction on this target for code outside the tables."),
    "llvm": ("error", "LLVM stopped with an error of its own, or its process died."),
    "link": ("error", "A library cannot be found, or LLVM cannot link it."),
    "needs-libdevice": ("error", "A call needs libdevice, which is not linked. `--check` only warns."),
    "unsupported": ("error", "LLVM 22 would miscompile this, and there is no workaround for it."),
    "ptxas": ("error", "ptxas is missing, is too old, or rejects the PTX."),
    "misaligned": ("warning", "An address is less aligned than the hardware needs."),
    "tensor-map-space": ("warning", "A tensor map is in local or shared memory."),
    "copy-size": ("warning", "The size of a bulk copy is not a multiple of 16."),
    "operand-range": ("warning", "A constant operand is larger than the hardware takes."),
    "override-coordinate": ("warning", "A coordinate is not zero under a size or stride override."),
    "negative-coordinate": ("warning", "A store starts at a negative coordinate."),
    "multicast-mask": ("warning", "A multicast mask names no CTA, or one outside the cluster."),
    "barrier-layout": ("warning", "Validity is reported to a barrier without `layout::v1`."),
    "slow-cluster-load": ("warning", "The target runs a cluster-form load through a driver helper."),
    "slow-multicast": ("warning", "ptxas advises against multicast on the target."),
    "buffer-overrun": ("warning", "A bulk copy passes the end of its shared variable."),
    "barrier-range": ("warning", "A count, a byte count or a parity is outside what an mbarrier holds."),
    "shared-size": ("warning", "A kernel has more static shared memory than the target allows."),
    "copy-to-self": ("warning", "A copy between CTAs has its destination in its own CTA."),
    "sync-uninitialised": ("warning", "An mbarrier is used and never initialised."),
    "sync-init-race": ("warning", "Threads use an mbarrier without meeting the one that initialises it."),
    "sync-no-arrival": ("warning", "A wait cannot end, because arrivals are missing."),
    "sync-no-expect": ("warning", "A load completes on an mbarrier that expects no bytes."),
    "sync-byte-count": ("warning", "The bytes that an mbarrier expects differ from those that land."),
    "sync-no-wait": ("warning", "Nothing waits for a load, or its data is read before the wait."),
    "sync-parity": ("warning", "A loop starts new phases and always waits for the same parity."),
    "sync-proxy-fence": ("warning", "A copy reads ordinary writes with no proxy fence between."),
    "sync-no-commit": ("warning", "A store is never committed to a bulk group."),
    "sync-pending-store": (
        "warning",
        "The source of a store is overwritten, or the kernel ends, before the wait.",
    ),
    "sync-tensormap-fence": (
        "warning",
        "A tensor map that the kernel wrote is not released, or not acquired.",
    ),
    "table-value": ("warning", "A condition in a table of format 1 lists a value that no call has."),
    "ptxas-warning": ("warning", "ptxas assembled the module and printed a warning."),
    "data-layout": ("warning", "The data layout and the short-pointer option disagree."),
    "llvm-warning": ("warning", "LLVM compiled the module and printed a warning."),
    "cache-hint": (
        "note",
        "A `!mem.cache_hint` is dropped, as the access, the target or the PTX version lacks it.",
    ),
    "ptxas-log": ("note", "What ptxas printed under `-Xptxas -v`."),
    "aligned-shared": ("note", "`--align-shared` raised the alignment of a global."),
}


def printable(text: str) -> str:
    """`text` with one visible character for each that could break a line or drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def about_file(
    file: str, code: str, message: str, *, notes: Iterable[str] = (), help: Iterable[str] = ()
) -> Diagnostic:
    """A diagnostic that has no line."""
    from .record import Diagnostic

    severity = CODES[code][0]
    return Diagnostic(
        severity=severity, code=code, message=message, file=file, notes=tuple(notes), help=tuple(help)
    )


def with_severity(diagnostic: Diagnostic, severity: Severity) -> Diagnostic:
    from dataclasses import replace

    return replace(diagnostic, severity=severity)


class CompileError(Exception):
    """The input cannot be compiled. `diagnostics` holds every error, and any warnings."""

    diagnostics: tuple[Diagnostic, ...]

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class UsageError(CompileError, ValueError):
    """An option or argument is wrong, whatever the input."""


def usage_error(message: str, *help: str) -> UsageError:
    return UsageError(about_file("nvptx-isel", "usage", message, help=help))


def did_you_mean(word: str, choices: Iterable[str]) -> list[str]:
    """A help line with the nearest choice, if one is near."""
    import difflib

    return [f"did you mean {near}?" for near in difflib.get_close_matches(word[:200], list(choices), 1)]


def listed(words: Iterable[str], joint: str = "and") -> str:
    """`a, b and c`."""
    *rest, last = words
    return f"{', '.join(rest)} {joint} {last}" if rest else last
