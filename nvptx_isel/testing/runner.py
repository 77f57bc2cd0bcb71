"""Run the RUN lines of one test."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..diagnostics import printable
from ..files import read_file
from .programs import Mistyped, Ran, command, run_stage
from .run_lines import Skipped, Stage, run_lines, stages

_MOST_LINES_SHOWN = 40


@dataclass(frozen=True)
class RunLine:
    line: int
    text: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""
    """Why it failed, or was skipped."""


@dataclass(frozen=True)
class FileCheckResult:
    file: str
    lines: tuple[RunLine, ...]

    @property
    def passed(self) -> bool:
        """Whether a line passed and none failed."""
        return {line.status for line in self.lines} - {"skipped"} == {"passed"}

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        has_failed = any(line.status == "failed" for line in self.lines)
        verdict = "FAIL" if has_failed else "PASS" if self.passed else "SKIP"
        said = [f"{verdict} {self.file}" + ("" if self.lines else ": it has no RUN line")]
        for line in self.lines:
            if line.status != "passed":
                said.append(f"  line {line.line} {line.status}: {line.text}")
                said += (f"    {text}" for text in line.detail.splitlines()[:_MOST_LINES_SHOWN])
        return "\n".join(map(printable, said))

    __repr__ = __str__


def run_filecheck(path: str | os.PathLike[str]) -> FileCheckResult:
    """Run a test's RUN lines in order, with `llc` standing for nvptx-isel."""
    file = os.fspath(path)
    return FileCheckResult(file, run_test(file, Path(file).absolute().parent))


def run_test(file: str, home: Path) -> tuple[RunLine, ...]:
    """`home` is the folder that `%S` stands for."""
    text = read_file(file, file).decode("utf-8", "replace")
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for number, line in run_lines(text):
            try:
                problem = run_pipe(stages(line, Path(file).absolute(), home, scratch), scratch).problem
                lines.append(RunLine(number, line, "failed" if problem else "passed", problem))
            except Skipped as reason:
                lines.append(RunLine(number, line, "skipped", str(reason)))
    return tuple(lines)


def run_pipe(pipe: list[Stage], scratch: Path) -> Ran:
    """Nothing starts unless every stage can."""
    try:
        commands = [command(stage, scratch) for stage in pipe]
    except Mistyped as mistake:
        return Ran(b"", str(mistake))
    ran = Ran(b"")
    for stage, words in zip(pipe, commands, strict=True):
        ran = run_stage(stage, words, ran.output, scratch)
        if ran.problem:
            break
    return ran
