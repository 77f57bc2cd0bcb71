"""`--upgrade`: rewrite the older calls of many files where they are."""

from collections import Counter
from collections.abc import Iterator
from difflib import unified_diff
from io import StringIO
from pathlib import Path

from ..compiler.inputs import read_input
from ..compiler.options import Options
from ..compiler.pipeline import upgrade_module
from ..diagnostics import CompileError, about_file, counted, printable
from ..files import STANDARD, modules_in, write
from ..flags.arguments import Arguments
from .reporter import Reporter


def upgrade(arguments: Arguments, options: Options, reporter: Reporter) -> int:
    files, counts = modules_in(arguments.files), Counter[str]()
    for file in files:
        try:
            counts[_upgrade_file(file, arguments.check, options, reporter)] += 1
        except CompileError as error:
            reporter.show(error.diagnostics)
            counts["failed"] += 1
    done = "would be upgraded" if arguments.check else "upgraded"
    summary = f"{counted(counts['older'], 'file')} {done}, {counts['current']} current"
    say(summary + (f", {counts['failed']} with errors" if counts["failed"] else ""))
    return int(bool(counts["failed"] or (arguments.check and counts["older"])))


def _upgrade_file(file: str, only_shows: bool, options: Options, reporter: Reporter) -> str:
    source = read_input(Path(file), file, options.timeout)
    old = source.bom + source.module.printed().text
    new, diagnostics = upgrade_module(source, options)
    reporter.show(diagnostics)
    if new == old:
        return "current"
    if source.is_bitcode:
        advice = "--emit llvm writes it to another file"
        raise CompileError(about_file(file, "io", "this is bitcode, and its upgrade is text", help=[advice]))
    if only_shows:
        write(STANDARD, "".join(_diff(file, old, new)).encode("utf-8", "surrogateescape"))
    else:
        write(file, new.encode("utf-8", "surrogateescape"))
        say(f"upgraded {printable(file)}")
    return "older"


def _diff(file: str, old: str, new: str) -> Iterator[str]:
    for line in unified_diff(StringIO(old).readlines(), StringIO(new).readlines(), file, file):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def say(text: str) -> None:
    write(STANDARD, f"{text}\n".encode("utf-8", "replace"))
