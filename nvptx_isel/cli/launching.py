"""`--run`: launch a kernel as a file says, and check and save its arrays."""

import io
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..api import compiled
from ..compiler.inputs import Input
from ..compiler.options import Options
from ..diagnostics import about_file, counted, printable, usage_error
from ..diagnostics.record import Diagnostic
from ..emulator import KernelFault, Module
from ..emulator.base.arrays import Array
from ..emulator.host.comparing import are_close
from ..emulator.host.launch_file import BUDGET_KEYS, LAUNCH_KEYS, LaunchFile, NamedArray
from ..emulator.loading import Program, read_program
from ..emulator.runtime.gpu import Gpu
from ..emulator.runtime.settings import Settings
from ..files import STANDARD, is_ptx, write
from ..flags.arguments import Arguments, also_read
from . import outputs
from .reporter import Reporter


def launch(
    arguments: Arguments,
    options: Options,
    reporter: Reporter,
    files: list[str],
    read: Callable[[str, Options], Input],
) -> int:
    file = LaunchFile(arguments.run or "")
    saves = {array.save: array.values for array in file.arrays.values() if array.save}
    _protect(file, [*files, *also_read(arguments, options)], arguments.timeline)
    program: Program = Path(files[0])
    if not is_ptx(files[0]):
        program = compiled(read(files[0], options).module, options)
        reporter.show(program.diagnostics)
    before = {name: array.values.copy() for name, array in file.arrays.items()}
    try:
        output, diagnostics = _run(program, file, arguments, options, reporter)
    except KernelFault as fault:
        write(STANDARD, fault.output.encode())
        reporter.show(options.as_wanted(fault.diagnostics))
        return 1
    write(STANDARD, output.encode())
    mismatches = [_mismatch(file.path, name, array) for name, array in file.arrays.items()]
    found = [*options.as_wanted(diagnostics), *filter(None, mismatches)]
    reporter.show(found)
    _summarise(file, before, [one is None for one in mismatches], reporter)
    for path, values in saves.items():
        stream = io.BytesIO()
        np.save(stream, values.view(f"V{values.itemsize}") if values.dtype.isbuiltin == 2 else values)
        write(path, stream.getvalue())
    return int(any(diagnostic.severity == "error" for diagnostic in found))


def _protect(file: LaunchFile, read: list[str], timeline: str | None) -> None:
    written = [path for path in [*(array.save for array in file.arrays.values()), timeline] if path]
    for path in written:
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
            raise usage_error(f"cannot write {path}: it is a folder, or its folder is missing")
    if len({os.path.realpath(path) for path in written}) < len(written):
        raise usage_error(f"two outputs of {file.path} are one file")
    outputs.protect([*read, *file.files], written, "write to another file")


def _run(
    program: Program, file: LaunchFile, arguments: Arguments, options: Options, reporter: Reporter
) -> tuple[str, tuple[Diagnostic, ...]]:
    target = read_program(program)[0].target
    if options.cpu and options.cpu != target:
        raise usage_error(f"the PTX is for {target or 'no target'}, and -mcpu says {options.cpu}")
    with file.blaming(), reporter.progress("Running") as show_progress:
        settings = Settings(
            seed=arguments.seed or 0,
            ignore=options.ignored,
            strict=True,
            timeline=arguments.timeline,
            **{key: file.table[key] for key in BUDGET_KEYS if key in file.table},
        )
        shape = {key: file.table[key] for key in LAUNCH_KEYS if key in file.table}
        module = Module(Gpu(), settings, program)
        ran = module.run_alone(
            module.prepare(file.args, names=file.names, is_alone=True, **shape), show_progress
        )
    return ran.output, ran.diagnostics


def _mismatch(path: str, name: str, array: NamedArray) -> Diagnostic | None:
    if array.expected is None:
        return None
    got, wanted = array.values, array.expected
    is_right = are_close(got, wanted, array.rtol, array.atol)
    if is_right.all():
        return None
    first = tuple(int(one) for one in np.unravel_index(is_right.argmin(), got.shape))
    message = (
        f"{name} differs from what is expected in "
        f"{np.count_nonzero(~is_right):,} of {counted(got.size, 'value')}"
    )
    note = f"the first is at {list(first)}: it is {got[first]}, and {wanted[first]} is expected"
    return about_file(path, "run-mismatch", message, notes=[note])


def _summarise(file: LaunchFile, before: dict[str, Array], are_right: list[bool], reporter: Reporter) -> None:
    rows = []
    for (name, array), is_right in zip(file.arrays.items(), are_right, strict=True):
        bits, values = f"u{array.values.itemsize}", array.values
        changed = int(np.count_nonzero(values.view(bits) != before[name].view(bits)))
        is_checked = array.expected is not None
        if changed or is_checked:
            rows.append({"name": name, "changed": changed, "as_expected": is_right if is_checked else None})
        if (changed or is_checked) and not reporter.is_json:
            shape, verdict = (
                " x ".join(map(str, values.shape)),
                ", as expected" if is_checked and is_right else "",
            )
            reporter.write(
                f"{printable(name)}: {changed:,} of {shape or 1} {values.dtype.name} changed{verdict}\n"
            )
    reporter.attach(arrays=rows)
