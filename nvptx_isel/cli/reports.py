"""`--explain`, `--list`, `--describe` and `--targets`: gather the data, and send it where it goes."""

import io
import os
from collections.abc import Callable, Iterable

from rich.console import Console, RenderableType

from ..compiler.inputs import Input
from ..compiler.options import Options
from ..compiler.reports import catalog
from ..compiler.reports.explain import explain
from ..diagnostics import CompileError, usage_error
from ..diagnostics.record import Diagnostic
from ..files import STANDARD, write
from ..flags.arguments import Arguments
from ..tables.model import Model
from . import explanation_view, outputs, views
from .reporter import Reporter, as_json, wants_colour


def _drawn(parts: Iterable[RenderableType], descriptor: int | None) -> str:
    """Text for a descriptor, or for a file: 80 columns and no colour, unless it is a terminal."""
    is_terminal = descriptor is not None and os.isatty(descriptor)
    width = os.get_terminal_size(descriptor).columns if descriptor and is_terminal else 0
    colours = descriptor is not None and wants_colour(descriptor)
    text = io.StringIO()
    console = Console(
        file=text,
        width=width or 80,
        height=25,
        force_terminal=colours,
        color_system="standard" if colours else None,
        markup=False,
        emoji=False,
        highlight=False,
    )
    for part in parts:
        console.print(part, crop=False)
    return "".join(line.rstrip(" ") + "\n" for line in text.getvalue().splitlines())


def _deliver(arguments: Arguments, draw: Callable[[], Iterable[RenderableType]], **members: object) -> None:
    destination = arguments.output or STANDARD
    descriptor = 1 if destination == STANDARD else None
    text = as_json(**members) if arguments.format == "json" else _drawn(draw(), descriptor)
    write(destination, text.encode("utf-8", "replace"))


def report_tables(arguments: Arguments, model: Model) -> None:
    if arguments.files:
        advice = [] if arguments.listing is None else ["quote the glob, so that the shell leaves it alone"]
        raise usage_error(f"this report reads no input, but {arguments.files[0]} was given", *advice)
    if arguments.targets:
        targets, features = catalog.targets(model), {name: f.about for name, f in model.features.items()}
        _deliver(arguments, lambda: views.targets(targets, features), targets=targets, features=features)
    elif arguments.describe is not None:
        found = catalog.descriptions(model, arguments.describe)
        _deliver(
            arguments, lambda: (part for one in found for part in views.description(one)), descriptions=found
        )
    else:
        intrinsics = catalog.intrinsics(model, arguments.listing or "*")
        _deliver(arguments, lambda: views.intrinsics(intrinsics), intrinsics=intrinsics)


def report_modules(
    arguments: Arguments,
    options: Options,
    reporter: Reporter,
    files: list[str],
    read: Callable[[str, Options], Input],
) -> int:
    outputs.protect(files, [arguments.output or STANDARD])
    explanations = []
    diagnostics: list[Diagnostic] = []
    for file in files:
        try:
            explanations.append(explain(read(file, options).module, options))
            diagnostics += explanations[-1].diagnostics
        except CompileError as error:
            diagnostics += error.diagnostics

    def draw() -> Iterable[RenderableType]:
        return (part for explanation in explanations for part in explanation_view.explanation(explanation))

    failed = any(diagnostic.severity == "error" for diagnostic in diagnostics)
    # A refusal is when the explanation helps most, but after an error nothing goes to standard output.
    if failed and reporter.is_json:
        reporter.attach(explanations=explanations)
    elif failed:
        reporter.write(_drawn(draw(), 2))
    reporter.show(diagnostics)
    if not failed:
        _deliver(arguments, draw, explanations=explanations)
    return int(failed)
