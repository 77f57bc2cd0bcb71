"""What ends a run, and where in the program."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ...ptx.body import Statement


class Site(NamedTuple):
    """An instruction of the PTX."""

    function: str
    number: int
    statement: Statement

    @property
    def opcode(self) -> str:
        return self.statement.opcode


class Places(Protocol):
    def name(self, site: Site) -> str:
        """The user's own line, such as `line 41` or `kernel.py:12`."""


class Fault(Exception):
    """Without a site, it is at the instruction that is running."""

    def __init__(
        self, code: str, message: str, *notes: str, help: Sequence[str] = (), site: Site | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.notes = notes
        self.help = help
        self.site = site


def unsupported(what: str) -> Fault:
    advice = "docs/reference/emulator.md lists the instructions that run"
    return Fault("run-unsupported", f"the emulator does not model {what}", help=[advice])


class Allowance:
    """The bytes that a run may hold beside the user's arrays."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0

    def take(self, count: int, purpose: str) -> None:
        if self.used + count > self.limit:
            message = f"the run needs more than its limit of {self.limit:,} bytes of memory, for {purpose}"
            raise Fault("run-limit", message, help=["raise max_memory, or launch less work"])
        self.used += count


class Account:
    """A part of the allowance that is given back at once."""

    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self._taken = 0

    def take(self, count: int, purpose: str) -> None:
        self._allowance.take(count, purpose)
        self._taken += count

    def close(self) -> None:
        self._allowance.used -= self._taken
        self._taken = 0
