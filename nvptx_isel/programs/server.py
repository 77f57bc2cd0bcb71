"""Serve the calls of one process."""

import os
import signal
import socket
from collections.abc import Callable, Iterator

from ..diagnostics import CompileError
from ..emulator.base.faults import Fault
from ..emulator.runtime.settings import KernelFault, Settings
from ..emulator.summary import News
from .api import ENTRIES, exported_names
from .api.table import Dim3, Entry, Int32, is_of_runtime, lacking, without_stream_suffix
from .client import Client, Request
from .context import Call, Context
from .errors import IN_THE_DRIVER, Code, CudaError, driver_name, runtime_name
from .runtimes import check_runtime


def _argument(kind: object, words: Iterator[int]) -> object:
    if kind is Dim3:
        return Dim3(next(words), next(words), next(words))
    word = next(words)
    return word - (1 << 64) if kind is Int32 and word >> 63 else word


def _run(context: Context, entry: Entry, request: Request) -> int:
    if context.sticky_error and entry.needs_the_device:
        raise CudaError(context.sticky_error)
    words = iter(request.words)
    arguments = {name: _argument(kind, words) for name, kind in entry.parameters.items()}
    return entry.handler(context, **arguments, **entry.fixed) or Code.Success


def _answer(context: Context, request: Request) -> int:
    exported = exported_names()[request.entry]
    name = without_stream_suffix(exported)
    context.call = Call(name, request.thread, request.caller, name != exported)
    context.is_interrupted = False
    if name not in ENTRIES:
        raise lacking(context, name)
    try:
        return _run(context, ENTRIES[name], request)
    except CudaError as error:
        code = error.code
        if is_of_runtime(name):
            context.last_errors[request.thread] = code
        else:
            code = IN_THE_DRIVER.get(code, code)
        if not context.sticky_error:
            refusal = f"{name} gave {runtime_name(code) if is_of_runtime(name) else driver_name(code)}"
            context.tell(News(refusal=f"{refusal}: {error.reason}" if error.reason else refusal))
        return code


def _serve_until_a_failure(context: Context) -> None:
    try:
        request = context.client.next_request()
        check_runtime(context.program)
        while True:
            context.client.answer(_answer(context, request))
            request = context.client.next_request()
    except (CompileError, KernelFault) as error:
        context.report(error.diagnostics)
    except Fault as fault:
        context.complain(fault.code, fault.message, *fault.notes)
    except MemoryError:
        context.complain("run-limit", f"this machine has too little memory for {context.call.name}")


def serve(connection: socket.socket, target: str, settings: Settings, tell: Callable[[News], None]) -> None:
    """Until the process has gone. What the emulator cannot do ends that process."""
    try:
        client = Client(connection)
        context = Context(client, os.path.realpath(f"/proc/{client.pid}/exe"), target, settings, tell)
        signal.signal(signal.SIGINT, lambda *_: setattr(context, "is_interrupted", True))
        _serve_until_a_failure(context)
        context.flush_output()
        client.run("nvptx_isel_end")
    except (ConnectionError, FileNotFoundError, ProcessLookupError):
        return
