"""`--emulate`: run a CUDA program, and sum up its launches."""

import os

from ..compiler.options import Options, read_target
from ..diagnostics import printable
from ..emulator.summary import News, Summary
from ..flags.arguments import Arguments
from ..programs.channels import Choices
from ..programs.supervisor import run_program
from .reporter import Reporter


def emulate(arguments: Arguments, options: Options, reporter: Reporter) -> int:
    """A report that repeats in many launches is shown once, and counted each time."""
    summary = Summary()
    shown: set[object] = set()

    def hear(news: News) -> None:
        diagnostics = options.as_wanted(news.diagnostics)
        summary.hear(news._replace(diagnostics=tuple(diagnostics)))
        places = [(one.severity, one.code, one.file, one.line or one.message) for one in diagnostics]
        reporter.show([one for one, place in zip(diagnostics, places, strict=True) if place not in shown])
        shown.update(places)

    timeline = arguments.timeline and os.path.abspath(arguments.timeline)
    settings = {
        "seed": arguments.seed or 0,
        "ignore": sorted(options.ignored),
        "strict": True,
        "timeline": timeline,
    }
    target = read_target(options.model, arguments.emulate or "").name
    status = run_program(arguments.files, Choices(target, settings), hear)
    reporter.attach(summary=summary.as_data())
    if not reporter.is_json:
        reporter.write("".join(f"nvptx-isel: {printable(line)}\n" for line in summary.lines()))
    return status or int(summary.errors > 0)
