"""`--test` and `--update-checks`."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from ..diagnostics import CompileError, counted, printable
from ..files import modules_in
from ..flags.arguments import Arguments
from ..testing import FileCheckResult, run_filecheck, update_checks
from .reporter import Reporter
from .trees import say


def run_tests(arguments: Arguments, reporter: Reporter) -> int:
    def attempt(file: str) -> FileCheckResult | CompileError:
        try:
            return run_filecheck(file)
        except CompileError as error:
            return error

    counts, threads = Counter[str](), ThreadPoolExecutor(arguments.jobs)
    try:
        for result in threads.map(attempt, modules_in(arguments.files)):
            if isinstance(result, FileCheckResult):
                counts.update(line.status for line in result.lines)
                say(str(result))
            elif result.diagnostics[0].code == "usage":
                raise result
            else:
                counts["failed"] += 1
                reporter.show(result.diagnostics)
    finally:
        threads.shutdown(cancel_futures=True)
    say(f"RUN lines: {counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return int(bool(counts["failed"]) or not counts["passed"])


def update_tests(arguments: Arguments, reporter: Reporter) -> int:
    files, changed, failed = modules_in(arguments.files), 0, 0
    for file in files:
        try:
            if update_checks(file):
                changed += 1
                say(f"updated {printable(file)}")
        except CompileError as error:
            failed += 1
            reporter.show(error.diagnostics)
    summary = f"{counted(changed, 'file')} updated, {len(files) - changed - failed} unchanged"
    say(summary + (f", {failed} with errors" if failed else ""))
    return int(bool(failed))
