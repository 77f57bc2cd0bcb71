"""One module's job for LLVM."""

from typing import NamedTuple

from ...ir.source import Source
from ...tables.rules import Target
from ..backend import pool
from ..backend.process import Reply
from ..errata.kinds import SETTINGS
from ..lower.machine import float_settings, machine, settings
from ..options import Options
from ..select.target import Selected
from .prepare import Prepared


class Work(NamedTuple):
    selected: Selected
    prepared: Prepared
    target: Target
    options: Options

    def job(self, target: Target, version: int) -> pool.Job:
        selected, prepared, _, options = self
        call = "compile", prepared.source.for_llvm(), machine(selected, target, version, options)
        return pool.Job(
            call,
            options.timeout,
            settings(selected, self.target, options) | float_settings(options) | SETTINGS,
        )

    def attempt(self, target: Target, version: int) -> Reply:
        with self.job(target, version) as job:
            return job.reply()

    def attempt_with(self, source: Source) -> Reply:
        """The same job for another text."""
        other = self._replace(prepared=self.prepared._replace(source=source))
        return other.attempt(self.target, self.prepared.version)
