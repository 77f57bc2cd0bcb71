"""Have LLVM 22 compile a lowered module, at a PTX version that works."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from ..diagnostics import CompileError, Diagnostic
from ..ir.source import Edit, Source
from ..ir.symbols import Symbols
from ..options import Options
from ..tables.rules import Target, version_text
from . import failures, halves, pool

NEWEST_PTX = 90
"""LLVM 22 knows no later version. The header that `finish` writes may name one."""


def stand_in(target: Target, version: int) -> tuple[str, str]:
    """The processor and features with which LLVM 22 compiles for a target."""
    return target.compile_as, f"+ptx{min(version, NEWEST_PTX)}"


def prepare(source: Source) -> None:
    """Let the workers that a module needs load LLVM while it is being lowered."""
    with suppress(OSError):  # Asking one reports that.
        pool.warm_up(1 + halves.is_worthwhile(source))


class Generated(NamedTuple):
    ptx: str
    version: int
    warnings: list[Diagnostic]


class Job:
    """One lowered module on its way through the worker."""

    def __init__(self, symbols: Symbols, edits: list[Edit], triple: str, options: Options) -> None:
        self._symbols = symbols
        self._source = symbols.source
        self._edits = edits
        self._triple = triple
        self._options = options

    def _text(self, removals: Iterable[Edit] = ()) -> str:
        text = self._source.edited([*removals, *self._edits])
        if text.isascii():
            return text
        # Bytes that are not UTF-8 can only matter in strings.
        return re.sub("[\udc80-\udcff]", lambda byte: f"\\{ord(byte[0]) & 255:02X}", text)

    def verify(self) -> None:
        reply = pool.ask(("compile", self._text(), None), self._options.timeout)
        if reply.status != "ok":
            raise self._failure(reply)

    def generate(self, target: Target, version: int, meanwhile: Callable[[], object]) -> Generated:
        reply = self._in_halves(target, version, meanwhile) or self._compile(target, version, meanwhile)
        if _lacks_instruction(reply):
            working = self._lowest_working(target, version)
            if not working or self._options.ptx:
                advice = self._advice(target, working and working[0])
                raise CompileError(
                    failures.cannot_select(self._source, reply, target.name, version_text(version), advice)
                )
            version, reply = working
        if reply.status != "ok":
            raise self._failure(reply)
        if unknown := failures.called_by_name(reply.text):
            raise CompileError(*failures.unknown_intrinsics(self._source, unknown))
        return Generated(reply.text, version, failures.printed_warnings(self._source.name, reply.stderr))

    def _in_halves(self, target: Target, version: int, meanwhile: Callable[[], object]) -> pool.Reply | None:
        """None unless both halves compile in silence, so that every message is about the whole module."""
        removals = halves.is_worthwhile(self._source) and halves.split(self._symbols)
        if not removals:
            return None
        replies: list[pool.Reply] = []

        def second() -> None:
            replies.append(self._compile(target, version, meanwhile, removals[1]))

        replies.insert(0, self._compile(target, version, second, removals[0]))
        if len(replies) == 2 and all(reply.status == "ok" and not reply.stderr for reply in replies):
            whole = halves.join(replies[0].text, replies[1].text)
            return pool.Reply("ok", whole, "") if whole else None
        return next((reply for reply in replies if reply.status == "timeout"), None)

    def _compile(
        self,
        target: Target,
        version: int,
        meanwhile: Callable[[], object] | None = None,
        removals: Iterable[Edit] = (),
    ) -> pool.Reply:
        options = self._options
        machine = (
            self._triple,
            *stand_in(target, version),
            options.opt,
            options.short_ptr,
            options.verify_machine,
        )
        return pool.ask(("compile", self._text(removals), machine), options.timeout, meanwhile)

    def _failure(self, reply: pool.Reply) -> CompileError:
        return CompileError(
            *failures.describe_failure(self._source, self._edits, reply, self._options.timeout)
        )

    def _lowest_working(self, target: Target, failed: int) -> tuple[int, pool.Reply] | None:
        """LLVM does not say which version an instruction of its own needs, so search for it."""
        versions = [v for v in self._options.model.ptx_versions if failed < v <= NEWEST_PTX]
        replies: dict[int, pool.Reply] = {}

        def works(version: int) -> bool:
            if version not in replies:
                replies[version] = self._compile(target, version)
            return replies[version].status == "ok"

        if not versions or not works(versions[-1]):
            return None
        lowest = versions[bisect_left(versions, True, key=works)]
        return lowest, replies[lowest]

    def _advice(self, target: Target, version: int | None) -> list[str]:
        if version:
            return [f"pass -mattr=+ptx{version}, or leave -mattr out"]
        # The a targets have the most features. Try the nearest, then the first of each generation.
        richest = [t for t in self._options.model.targets.values() if t.suffix == "a" and t != target]
        for other in sorted(
            (t for t in richest if t.sm == target.sm or t.sm % 10 == 0), key=lambda t: t.sm != target.sm
        ):
            reply = self._compile(other, NEWEST_PTX)
            if reply.status == "ok":
                return [f"LLVM compiles this module with -mcpu={other.name}"]
            if reply.status == "timeout":
                break
        return []


def _lacks_instruction(reply: pool.Reply) -> bool:
    return reply.status == "died" and bool(
        re.search(r"Cannot select|(?:requires|[Ii]ntroduced in) .*(?:PTX|sm_)", reply.stderr)
    )
