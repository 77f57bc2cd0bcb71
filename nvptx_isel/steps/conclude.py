"""Put a module's diagnostics in order, as the warning options want them, and stop if one is an error."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..diagnostics import CompileError, with_severity
from ..options import Options
from ..tables.matches import Module
from ..tables.rules import Target
from .mathlib import missing_math, undefined_calls
from .mistakes import name_errors
from .select import Selected
from .warn import find_hazards

if TYPE_CHECKING:
    from ..diagnostics import Diagnostic


def in_order(
    subject: Selected | Module, options: Options, found: Iterable[Diagnostic]
) -> tuple[Diagnostic, ...]:
    """What selection found comes in too. Those about libraries and tables follow the module's own."""
    module, earlier = (
        (subject.module, subject.diagnostics) if isinstance(subject, Selected) else (subject, ())
    )
    own = module.source.name
    wanted = options.as_wanted([*earlier, *found])
    return tuple(sorted(wanted, key=lambda d: (d.file != own, d.file, d.line or 0, d.column or 0)))


def concluded(
    subject: Selected | Module, options: Options, found: Iterable[Diagnostic]
) -> tuple[Diagnostic, ...]:
    diagnostics = in_order(subject, options, found)
    if any(diagnostic.severity == "error" for diagnostic in diagnostics):
        raise CompileError(*diagnostics)
    return diagnostics


@contextmanager
def with_earlier_findings(selected: Selected, options: Options) -> Iterator[Target]:
    """For the steps that need a valid module. Their errors are raised with all else that is known."""
    try:
        if selected.has_errors or not selected.target:
            raise CompileError(*name_errors(selected.module.source, options.model, selected.module.unknown))
        yield selected.target
    except CompileError as error:
        warnings = find_hazards(selected, None, options, judges_order=False).warnings
        raise CompileError(*in_order(selected, options, [*warnings, *error.diagnostics])) from None


def unresolved(selected: Selected, options: Options) -> list[Diagnostic]:
    """What a compilation leaves to LLVM, and a check must say by itself."""
    module = selected.module
    errors = name_errors(module.source, options.model, module.unknown)
    missing = [] if options.link else [*missing_math(module), *undefined_calls(module)]
    return [*errors, *(with_severity(diagnostic, "warning") for diagnostic in missing)]
