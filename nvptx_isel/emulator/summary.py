"""What a whole test run or program has launched."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from ..diagnostics import Diagnostic, counted

_SLOWEST = 3
_LONGEST_NAME = 80


@dataclass
class Summary:
    launches: dict[str, int] = field(default_factory=Counter)
    """By the name of the kernel."""
    warnings: dict[str, int] = field(default_factory=Counter)
    """By their line and code."""
    errors: int = 0
    slowest: list[tuple[float, str]] = field(default_factory=list)

    def add(self, kernel: str, seconds: float, diagnostics: Iterable[Diagnostic]) -> None:
        self.launches[kernel] += 1
        self.slowest = sorted([*self.slowest, (seconds, kernel)], reverse=True)[:_SLOWEST]
        self.note(diagnostics)

    def note(self, diagnostics: Iterable[Diagnostic]) -> None:
        for one in diagnostics:
            if one.severity == "error":
                self.errors += 1
            else:
                self.warnings[f"{one.file}:{one.line} [{one.code}]"] += 1

    def as_data(self) -> dict[str, Any]:
        """For another process, which gives it to `merge`."""
        return {"launches": dict(self.launches), "warnings": dict(self.warnings), "errors": self.errors, "slowest": self.slowest}

    def merge(self, data: dict[str, Any]) -> None:
        for own, more in (self.launches, data["launches"]), (self.warnings, data["warnings"]):
            for key, count in more.items():
                own[key] += count
        self.errors += data["errors"]
        self.slowest = sorted([*self.slowest, *map(tuple, data["slowest"])], reverse=True)[:_SLOWEST]

    def lines(self) -> list[str]:
        if not self.launches:
            return ["no kernel was launched, so the emulator checked nothing"]
        total = sum(self.launches.values())
        head = f"{total} {'launch' if total == 1 else 'launches'} of {counted(len(self.launches), 'kernel')}"
        lines = [f"{head}, with {counted(self.errors, 'error')} and {counted(sum(self.warnings.values()), 'warning')}"]
        lines += [f"{counted(count, 'warning')} at {place}" for place, count in sorted(self.warnings.items())]
        return [*lines, "slowest: " + ", ".join(f"{kernel[:_LONGEST_NAME]} in {seconds:.2f} s" for seconds, kernel in self.slowest)]


SUMMARY = Summary()
"""Of this process."""
