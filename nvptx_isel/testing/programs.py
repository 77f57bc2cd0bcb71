"""The programs that a RUN line may name, and running one of them."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ..compiler.backend.toolkit import find_ptxas
from ..compiler.select.header import ONLY_64_BITS
from ..diagnostics import UsageError, usage_error
from ..flags.arguments import Arguments, parse
from .run_lines import Skipped, Stage, check_written

_TIMEOUT = 300
_PYTHON = [sys.executable, "-P"]
_OURS = {
    "nvptx-isel": [],
    "llc": ["-w"],
    # Text stands in for bitcode, and upgrading twice is harmless.
    "llvm-as": ["-w", "--emit=llvm"],
    "llvm-dis": ["-w", "--emit=llvm"],
}
CHECKERS = "FileCheck", "filecheck"
_PTXAS_OPTION = re.compile(r"--?(arch|gpu-name)=\w+|-m64|-c|-O\d|-w")


class Mistyped(Exception):
    """A line has an option that is nearly one of ours, so skipping it would hide a slip."""


class Ran(NamedTuple):
    output: bytes
    """What the next stage reads."""
    problem: str = ""


def our_arguments(stage: Stage) -> Arguments | None:
    """None for a program that is not our compiler."""
    if stage.program not in _OURS:
        return None
    try:
        arguments = parse(_our_words(stage))
    except UsageError as error:
        first = error.diagnostics[0]
        if any(line.startswith("did you mean") for line in first.help):
            raise Mistyped("\n".join([first.message, *first.help])) from None
        raise Skipped(first.message) from None
    if any(
        triple.partition("-")[0] == "nvptx" for triple in (arguments.march or "", arguments.mtriple or "")
    ):
        raise Skipped(ONLY_64_BITS)
    return arguments


def _our_words(stage: Stage) -> list[str]:
    words = ["-filetype=null" if word.lstrip("-") == "disable-output" else word for word in stage.words]
    return [*_OURS[stage.program], *words]


def _filecheck() -> str:
    """LLVM's own: that of the package `llvm-testing-tools`, or else the one on PATH."""
    package = find_spec("llvm_testing_tools")
    folder = Path(package.origin).parent / "binaries" if package and package.origin else None
    found = shutil.which("FileCheck", path=folder)
    if not found:
        advice = "pip install 'nvptx-isel[filecheck]' on Linux x86-64; elsewhere, put LLVM's on PATH"
        raise usage_error("FileCheck is not installed", advice)
    return found


def command(stage: Stage, scratch: Path) -> list[str]:
    """Raises `Skipped` for one that would start another program, or write outside `scratch`."""
    check_written(stage.destination, scratch)
    if arguments := our_arguments(stage):
        check_written(arguments.output, scratch)
        check_written(arguments.MF, scratch)
        reaches_out = [arguments.ptxas, arguments.ptxas_options, arguments.upgrade]
        reaches_out += [arguments.test, arguments.update_checks, arguments.run]
        if any(reaches_out) or any(word.startswith("@") for word in stage.words):
            raise Skipped("one of its options could write files or start other programs")
        return [*_PYTHON, "-m", "nvptx_isel", *_our_words(stage)]
    if stage.program in CHECKERS:
        return [_filecheck(), *stage.words]
    if stage.program == "%ptxas-verify":
        for word in stage.words:
            if not _PTXAS_OPTION.fullmatch(word):
                raise Skipped(f"%ptxas-verify does not take {word} here")
        if ptxas := find_ptxas():
            return [ptxas, "-c", "-o", os.devnull, *stage.words, "-"]
        raise Skipped("there is no ptxas; the extra `cubin` has it")
    raise Skipped(f"{stage.program} is not our compiler, FileCheck or ptxas")


def run_stage(stage: Stage, words: list[str], data: bytes, scratch: Path) -> Ran:
    """`words` are its command, and `data` is what the stage before it printed."""
    try:
        data = (scratch / stage.source).read_bytes() if stage.source else data
        run = subprocess.run(words, input=data, capture_output=True, timeout=_TIMEOUT, cwd=scratch)
        output = run.stdout + run.stderr if stage.merges else run.stdout
        if stage.destination:
            (scratch / stage.destination).write_bytes(output)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        return Ran(b"", str(error))
    said = run.stderr.decode(errors="replace")
    if bool(run.returncode) != stage.must_fail:
        return Ran(output, f"{stage.program} exited with {run.returncode}\n{said}")
    return Ran(b"" if stage.destination else output)
