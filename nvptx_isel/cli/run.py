"""Do what the command line asks."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..cache import silence_announcements
from ..compiler.inputs import Input, read_input
from ..compiler.options import Options
from ..compiler.pipeline import Outcome, check_module, compile_module, lower_module, upgrade_module
from ..diagnostics import CompileError, UsageError, about_file, usage_error
from ..files import STANDARD, is_ptx, read_file, write
from ..flags.arguments import Arguments, also_read, expand_files, help_text, parse, read_options, wants_json
from ..version import VERSION
from . import dependencies, outputs
from .reporter import Reporter

if TYPE_CHECKING:
    from ..diagnostics.record import Diagnostic

_MOST_JOBS = 256
_never_freed: list[Input] = []
"""The only input. The process ends sooner than a large module is freed."""


class _Outcome(NamedTuple):
    diagnostics: tuple["Diagnostic", ...]
    failed: bool


def run(argv: Sequence[str]) -> int:
    reporter = Reporter(wants_json(argv))
    try:
        argv, option_files = expand_files(argv)
        reporter.is_json = wants_json(argv)
        arguments = parse(argv)
        if arguments.help or arguments.version:
            write(STANDARD, (help_text() if arguments.help else f"nvptx-isel {VERSION}\n").encode())
            return 0
        reporter.is_json = arguments.format == "json"
        if reporter.is_json:
            silence_announcements()
        arguments.option_files = option_files
        options = read_options(arguments)
        if not arguments.check:
            outputs.protect(also_read(arguments, options), [arguments.output or STANDARD])
        if arguments.listing is not None or arguments.describe is not None or arguments.targets:
            from .reports import report_tables  # This loads rich.

            report_tables(arguments, options.model)
            status = 0
        elif arguments.upgrade:
            from .trees import upgrade

            status = upgrade(arguments, options, reporter)
        elif arguments.test or arguments.update_checks:
            from .tests import run_tests, update_tests  # This loads the test runner.

            status = (run_tests if arguments.test else update_tests)(arguments, reporter)
        elif arguments.run is not None:
            from .launching import launch  # This loads NumPy.

            status = launch(arguments, options, reporter, _inputs(arguments), _read)
        elif arguments.emulate is not None:
            from .programs import emulate

            status = emulate(arguments, options, reporter)
        elif arguments.explain:
            from .reports import report_modules

            status = report_modules(arguments, options, reporter, _inputs(arguments), _read)
        else:
            status = _compile_all(arguments, options, reporter, _inputs(arguments))
    except MemoryError:
        reporter.show([about_file("nvptx-isel", "limit", "this machine has too little memory")])
        status = 1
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


def _read(file: str, options: Options) -> Input:
    name = "<stdin>" if file == STANDARD else file
    return read_input(read_file(0 if file == STANDARD else file, name), name, options.timeout)


def _is_a_stream(file: str) -> bool:
    return file == STANDARD or (os.path.exists(file) and not os.path.isfile(file) and not os.path.isdir(file))


def _compile_all(arguments: Arguments, options: Options, reporter: Reporter, files: list[str]) -> int:
    is_silent = arguments.check or arguments.filetype == "null"
    destinations = [""] * len(files) if is_silent else outputs.plan(files, arguments.output, arguments.emit)
    rules, read = dependencies.plan(arguments, destinations), also_read(arguments, options)
    is_in_place = (
        arguments.emit == "llvm" and len(files) == 1 and outputs.is_in_place(files[0], destinations[0])
    )
    outputs.protect([*([] if is_in_place else files), *read], destinations)
    outputs.protect([*files, *read], rules)

    def work(task: int) -> _Outcome:
        file, destination = files[task], destinations[task]
        diagnostics: tuple[Diagnostic, ...] = ()
        try:
            if is_ptx(file):
                if not arguments.check:
                    raise CompileError(
                        about_file(file, "syntax", "this is PTX, which --check and --run take")
                    )
                from .ptx_files import check_ptx

                diagnostics = check_ptx(file, options.cpu)
                return _Outcome(diagnostics, bool(diagnostics))
            source = _read(file, options)
            if len(files) == 1:
                _never_freed.append(source)
            if is_in_place and source.is_bitcode:
                message = "this is bitcode, and the upgraded module is text"
                raise CompileError(about_file(source.module.name, "io", message, help=["choose another -o"]))
            if arguments.check:
                return _Outcome(check_module(source.module, options).diagnostics, False)
            data, diagnostics = _produce(source, arguments, options)
            if not is_silent:
                write(destination, data, make_folder=destination != arguments.output)
            if rules:
                write(rules[task], dependencies.rule(destination, [file, *read]))
            return _Outcome(diagnostics, False)
        except CompileError as error:
            return _Outcome((*diagnostics, *error.diagnostics), True)
        except MemoryError:
            return _Outcome((about_file(file, "limit", "there is not enough memory for this module"),), True)

    def lost(task: int) -> _Outcome:
        return _Outcome((about_file(files[task], "limit", "the process for this file was killed"),), True)

    if len(files) == 1 and not arguments.check:
        from ..compiler.backend import pool

        pool.expect_one_compile()
    failed, jobs = False, min(arguments.jobs, len(files), _MOST_JOBS)
    outcomes: Iterator[_Outcome] = map(work, range(len(files)))
    if jobs > 1 and not any(map(_is_a_stream, files)):  # A task may be run twice.
        from .batch import in_order  # This loads multiprocessing.

        outcomes = in_order(work, len(files), jobs, lost)
    with reporter.progress("Compiling", len(files) > 1) as show_progress:
        for done, outcome in enumerate(outcomes, 1):
            reporter.show(outcome.diagnostics)
            failed |= outcome.failed
            show_progress(done, len(files))
    return int(failed)


def _produce(source: Input, arguments: Arguments, options: Options) -> tuple[bytes, tuple["Diagnostic", ...]]:
    if arguments.emit == "llvm":
        text, diagnostics = upgrade_module(source, options)
        return text.encode("utf-8", "surrogateescape"), diagnostics
    make = lower_module if arguments.emit == "inline-asm" else compile_module
    outcome = make(source.module, options)
    if arguments.emit == "cubin":
        return _assemble(outcome, arguments, options)
    return outcome.text.encode("utf-8", "surrogateescape"), outcome.diagnostics


def _assemble(
    outcome: Outcome, arguments: Arguments, options: Options
) -> tuple[bytes, tuple["Diagnostic", ...]]:
    from ..compiler.backend.ptxas import assemble

    cpu, name = outcome.target.name, outcome.selected.module.name
    words = [word for option in arguments.ptxas_options for word in re.split(r",(?=-)|\s+", option) if word]
    try:
        cubin = assemble(outcome.text, cpu, words, arguments.ptxas, options.timeout, name, not options.ptx)
    except CompileError as error:
        raise CompileError(*outcome.diagnostics, *error.diagnostics) from None
    diagnostics = [*outcome.diagnostics, *options.as_wanted(cubin.diagnostics)]
    if {"-v", "--verbose"} & {*words}:
        diagnostics.append(about_file(name, "ptxas-log", "ptxas says:", notes=cubin.log.splitlines()))
    if any(diagnostic.severity == "error" for diagnostic in diagnostics):
        raise CompileError(*diagnostics)
    return cubin.data, tuple(diagnostics)
