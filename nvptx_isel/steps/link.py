"""Lower the module and its libraries, link what is used, and run LLVM's optimiser if that is asked for."""

from __future__ import annotations

import re

from ..backend import pool
from ..diagnostics import CompileError, about_file
from ..ir.header import with_kernels_kept
from ..ir.source import Source
from ..options import Options
from ..regexes import regex
from ..tables.rules import Target
from . import failures
from .errata import KINDS_OF_THE_OPTIMISER, work_around
from .libraries import LIBDEVICE, Unit
from .lower import lower
from .machine import machine, sendable, settings
from .read import read_file
from .select import Selected

_KEPT = regex(r'^@kept\.[\w.]* = appending .*section "llvm.metadata"\n', re.M)


def link(lowered: Source, selected: Selected, target: Target, options: Options, mark: str) -> Source:
    unit, *others = selected.units

    def mended(source: Source) -> Source:
        kinds = KINDS_OF_THE_OPTIMISER if options.optimize else {}
        return work_around(source, target, options, kinds=kinds).source

    libraries: list[str | bytes] = [
        sendable(mended(verified(lower(one, options, mark, []), one, options))) for one in others
    ]
    if len(others) < len(options.link):
        libraries.append(_libdevice(lowered.name))
    sent = with_kernels_kept(mended(lowered))
    request = (
        "link",
        sendable(sent),
        libraries,
        machine(unit.triple, target, selected.version, options),
        options.optimize,
    )
    reply = pool.ask(request, options.timeout, settings(lowered, target, options))
    if reply.status != "ok":
        raise CompileError(*failures.describe_failure(unit.module.source, sent, reply, options))
    return Source(_KEPT.sub("", reply.text), lowered.name, has_lines=False)


def verified(lowered: Source, unit: Unit, options: Options) -> Source:
    reply = pool.ask(("verify", sendable(lowered)), options.timeout)
    if reply.status != "ok":
        raise CompileError(*failures.describe_failure(unit.module.source, lowered, reply, options))
    return lowered


def _libdevice(file: str) -> bytes:
    from ..backend.toolkit import find_libdevice

    path = find_libdevice()
    if not path:
        advice = "pip install nvidia-nvvm (the libdevice extra), set CUDA_HOME, or give --link the file"
        raise CompileError(about_file(file, "link", f"{LIBDEVICE} was not found", help=[advice]))
    return read_file(path, path)
