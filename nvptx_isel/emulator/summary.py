"""What a whole test run or program has launched."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from ..diagnostics import counted
from ..diagnostics.record import Diagnostic

_SLOWEST = 3
_LONGEST_NAME = 60


class News(NamedTuple):
    """A launch, or reports that belong to none, or a call that has failed."""

    kernel: str = ""
    seconds: float = 0.0
    diagnostics: tuple[Diagnostic, ...] = ()
    refusal: str = ""


class Summary:
    def __init__(self) -> None:
        self.launches = Counter[str]()
        """By the name of the kernel."""
        self.warnings = Counter[str]()
        """By their line and code."""
        self.refusals = Counter[str]()
        self.errors = 0
        self.slowest: list[tuple[float, str]] = []
        self.listener: Callable[[News], None] | None = None

    def hear(self, news: News) -> None:
        if self.listener:
            self.listener(news)
        if news.kernel:
            self.launches[news.kernel] += 1
            self.slowest = sorted([*self.slowest, (news.seconds, news.kernel)], reverse=True)[:_SLOWEST]
        if news.refusal:
            self.refusals[news.refusal] += 1
        for one in news.diagnostics:
            if one.severity == "error":
                self.errors += 1
            else:
                self.warnings[f"{one.file}{f':{one.line}' if one.line else ''} ({one.code})"] += 1

    def as_data(self) -> dict[str, Any]:
        """`merge` takes it."""
        counts = {"launches": self.launches, "warnings": self.warnings, "refusals": self.refusals}
        return {
            **{name: dict(one) for name, one in counts.items()},
            "errors": self.errors,
            "slowest": self.slowest,
        }

    def merge(self, data: dict[str, Any]) -> None:
        self.launches.update(data["launches"])
        self.warnings.update(data["warnings"])
        self.refusals.update(data["refusals"])
        self.errors += data["errors"]
        self.slowest = sorted([*self.slowest, *map(tuple, data["slowest"])], reverse=True)[:_SLOWEST]

    def lines(self) -> list[str]:
        refusals = [f"in {counted(count, 'call')}, {refusal}" for refusal, count in self.refusals.items()]
        if not self.launches:
            return ["no kernel was launched, so the emulator checked nothing", *refusals]
        total = self.launches.total()
        launches = (
            f"{total} {'launch' if total == 1 else 'launches'} of {counted(len(self.launches), 'kernel')}"
        )
        reports = f"{counted(self.errors, 'error')} and {counted(self.warnings.total(), 'warning')}"
        warnings = [
            f"{counted(count, 'warning')} at {place}" for place, count in sorted(self.warnings.items())
        ]
        slowest = ", ".join(
            f"{kernel[:_LONGEST_NAME]} in {seconds:.2f} s" for seconds, kernel in self.slowest
        )
        return [f"{launches}, with {reports}", *warnings, *refusals, f"slowest: {slowest}"]


SUMMARY = Summary()
"""Of this process."""
