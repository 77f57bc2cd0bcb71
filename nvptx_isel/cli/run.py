"""Do what the command line asks."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..diagnostics import CompileError, Diagnostic, UsageError, about_file, usage_error
from ..inputs import read_file, read_source
from ..options import Options
from ..pipeline import Compilation
from . import outputs
from .arguments import Arguments, parse, read_options, wants_json
from .outputs import STANDARD
from .reporter import Reporter

_MOST_JOBS = 256


class _Outcome(NamedTuple):
    diagnostics: tuple[Diagnostic, ...]
    failed: bool


def run(argv: Sequence[str]) -> int:
    reporter = Reporter(wants_json(argv))
    try:
        arguments = parse(argv)
        reporter.is_json = arguments.format == "json"
        options = read_options(arguments)
        if arguments.listing is not None or arguments.describe is not None or arguments.targets:
            from .reports import report_tables

            report_tables(arguments, options.model)
            status = 0
        elif arguments.explain:
            from .reports import report_selections

            files = _inputs(arguments)
            status = report_selections(arguments, reporter, files, lambda f: _start(f, options))
        else:
            status = _compile_all(arguments, options, reporter, _inputs(arguments))
    except CompileError as error:
        reporter.show(error.diagnostics)
        status = 2 if isinstance(error, UsageError) else 1
    reporter.close()
    return status


def _inputs(arguments: Arguments) -> list[str]:
    if not arguments.files and os.isatty(0):
        raise usage_error(
            "no input", "name a file, or - to type the module; nvptx-isel --help lists the options"
        )
    return list(dict.fromkeys(arguments.files or [STANDARD]))


def _start(file: str, options: Options) -> Compilation:
    name = "<stdin>" if file == STANDARD else file
    return Compilation(
        read_source(read_file(0 if file == STANDARD else file, name), name, options.timeout), options
    )


def _compile_all(arguments: Arguments, options: Options, reporter: Reporter, files: list[str]) -> int:
    destinations = (
        [""] * len(files) if arguments.check else outputs.plan(files, arguments.output, arguments.emit)
    )

    def work(file: str, destination: str) -> _Outcome:
        compilation = None
        try:
            compilation = _start(file, options)
            if arguments.check:
                compilation.check()
            else:
                data = _produce(compilation, arguments)
                outputs.write(destination, data, make_folder=destination != arguments.output)
            return _Outcome(compilation.diagnostics, False)
        except CompileError as error:
            earlier = compilation.diagnostics if compilation else ()
            return _Outcome(tuple(dict.fromkeys([*earlier, *error.diagnostics])), True)
        except MemoryError:
            return _Outcome((about_file(file, "limit", "there is not enough memory for this module"),), True)

    failed = False
    with reporter.progress(len(files)) as advance:
        for outcome in _in_order(work, files, destinations, min(arguments.jobs, len(files), _MOST_JOBS)):
            reporter.show(outcome.diagnostics)
            failed |= outcome.failed
            advance()
    return int(failed)


def _in_order(
    work: Callable[[str, str], _Outcome], files: list[str], destinations: list[str], jobs: int
) -> Iterator[_Outcome]:
    if jobs == 1:
        return map(work, files, destinations)
    from concurrent.futures import ThreadPoolExecutor

    # Each thread gets a worker process of its own, and spends most of its time waiting for it.
    return ThreadPoolExecutor(jobs).map(work, files, destinations)


def _produce(compilation: Compilation, arguments: Arguments) -> bytes:
    if arguments.emit == "llvm":
        text = compilation.upgraded_ir()
    elif arguments.emit == "inline-asm":
        compilation.check()
        text = compilation.lowered_ir()
    else:
        text, _, target, _ = compilation.compile()
        if arguments.emit == "cubin":
            from ..ptxas import assemble

            return assemble(text, target.name, arguments.ptxas, arguments.timeout, compilation.source.name)
    return text.encode("utf-8", "surrogateescape")
