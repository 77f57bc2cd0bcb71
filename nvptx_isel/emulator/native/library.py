"""Compile the exported functions, or find them in the cache, and load them into this process."""

import ctypes
import hashlib
import json
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
from llvmlite import binding as llvm

from ...cache import announce, cache_folder
from ...diagnostics import CompileError
from ...files import write
from .functions import NativeFunction
from .python_calls import caller, interpreter
from .translation import Translation

_EMULATOR = Path(__file__).parent.parent
_DIGEST_BYTES = 32

_lock = threading.RLock()
_loaded: list[object] = []
"""All that machine code points into."""


class _Compiled(NamedTuple):
    code: bytes
    strings: list[str]
    python_calls: list[Any]


class Linked(NamedTuple):
    address: int
    call: Callable[..., Any]


UNLINKED: list[NativeFunction] = []
"""The exported functions that are in no library yet."""
_linked: dict[NativeFunction, Linked] = {}


def linked(function: NativeFunction) -> Linked:
    if function not in _linked:
        _link_all()
    return _linked[function]


def _link_all() -> None:
    with _lock:
        exported = sorted(UNLINKED, key=lambda function: function.name)
        if not exported:
            return
        path = os.path.join(cache_folder(), "native", _fingerprint(exported))
        compiled = _read(path)
        if not compiled:
            compiled = _compile(exported)
            with suppress(CompileError):
                write(path, _serialised(compiled), make_folder=True)
        _load(compiled, exported)
        UNLINKED.clear()


def _target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    features = llvm.get_host_cpu_features().flatten()
    return target.create_target_machine(llvm.get_host_cpu_name(), features, opt=2, jit=True)


def _fingerprint(exported: list[NativeFunction]) -> str:
    """Of all that the machine code depends on."""
    machine = llvmlite.__version__, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    digest = hashlib.sha256(repr([machine, [function.name for function in exported]]).encode())
    elsewhere = {Path(function.source.__code__.co_filename) for function in exported}
    for file in sorted({*_EMULATOR.rglob("*.py"), *elsewhere}):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:32]


def _serialised(compiled: _Compiled) -> bytes:
    body = json.dumps([compiled.strings, compiled.python_calls]).encode() + b"\n" + compiled.code
    return hashlib.sha256(body).digest() + body


def _read(path: str) -> _Compiled | None:
    """None if the file is missing or damaged."""
    try:
        data = Path(path).read_bytes()
    except OSError:
        return None
    body = data[_DIGEST_BYTES:]
    if hashlib.sha256(body).digest() != data[:_DIGEST_BYTES]:
        return None
    tables, _, code = body.partition(b"\n")
    return _Compiled(code, *json.loads(tables))


def _compile(exported: list[NativeFunction]) -> _Compiled:
    announce("compiling the emulator's native code")
    translation = Translation(exported)
    return _Compiled(
        machine_code(translation.text), list(translation.tables.strings), translation.python_calls
    )


def machine_code(text: str) -> bytes:
    machine = _target_machine()
    context = llvm.create_context()
    module = llvm.parse_assembly(text, context)
    module.triple = machine.triple
    module.data_layout = str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = True
    options.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


def _load(compiled: _Compiled, exported: list[NativeFunction]) -> None:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(compiled.code))
    engine.finalize_object()
    callback = interpreter(compiled.python_calls)
    _loaded.append((engine, callback, compiled))
    slot = ctypes.c_void_p.from_address(engine.get_global_value_address("interpreter"))
    slot.value = ctypes.cast(callback, ctypes.c_void_p).value
    strings = (ctypes.c_void_p * len(compiled.strings)).from_address(
        engine.get_global_value_address("strings")
    )
    strings[:] = list(map(id, compiled.strings))
    for position, function in enumerate(exported):
        address = engine.get_function_address(f"exported.{position}")
        _linked[function] = Linked(address, caller(function, address) if function.is_entry else _not_callable)


def _not_callable(*arguments: object) -> None:
    raise TypeError("Python cannot call a handler")
