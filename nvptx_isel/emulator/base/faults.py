"""What a run reports, and where in the program."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ...diagnostics.record import Diagnostic
from ...ptx.body import Statement


@dataclass(frozen=True, eq=False)
class Site:
    """An instruction of the PTX, or a call of the host that accesses memory."""

    function: str
    number: int
    statement: Statement

    @property
    def opcode(self) -> str:
        return self.statement.opcode


class Fault(Exception):
    """Something that a run reports. It ends the run only if it is raised."""

    def __init__(
        self, code: str, message: str, *notes: str, help: Sequence[str] = (), site: Site | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.notes = notes
        self.help = help
        self.site = site


class Places(Protocol):
    """The way from the instructions of one module to the user's own lines."""

    def name(self, site: Site) -> str:
        """Such as `line 41` or `kernel.py:12`."""

    def lines(self, site: Site) -> list[tuple[str, int]]:
        """Each file and line by which a user may name an instruction."""

    def diagnostic(self, fault: Fault) -> Diagnostic: ...


def unsupported(what: str) -> Fault:
    advice = "docs/reference/emulator.md lists the instructions that run"
    return Fault("run-unsupported", f"the emulator does not model {what}", help=[advice])


def malformed(complaint: str) -> Fault:
    return Fault("run-unsupported", f"the emulator cannot read this instruction: {complaint}")
