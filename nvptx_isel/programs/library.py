"""Write the C of the entry points from their table, and build the two libraries that a program loads."""

from collections.abc import Iterator
from pathlib import Path

from ..shared_objects import built_folder, find_compiler, run_step
from .api import ENTRIES, exported_names
from .api.table import Dim3, Int32, UInt32, is_of_runtime, without_stream_suffix

RUNTIME = "libcudart.so.13"
DRIVER = "libcuda.so.1"
_PURPOSE = "running a CUDA program"
_C_TYPES: dict[object, str] = {int: "uint64_t", Int32: "int", UInt32: "unsigned", Dim3: "dim3"}
_SITECUSTOMIZE = '''\
"""Python runs this as it starts. It stands before any other module of its name, and so runs that too."""
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec

if find_spec("nvptx_isel"):
    from nvptx_isel.programs.python_host import install

    install(os.path.dirname(__file__))
other = PathFinder.find_spec(__name__, [path for path in sys.path if path != os.path.dirname(__file__)])
if other:
    other.loader.exec_module(module_from_spec(other))
'''


def _definition(number: int, name: str) -> str:
    """One that we lack takes nothing, since it never returns."""
    entry = ENTRIES.get(without_stream_suffix(name))
    parameters = []
    words = []
    for position, kind in enumerate(entry.parameters.values() if entry else []):
        parameters.append(f"{_C_TYPES[kind]} a{position}")
        words += [f"a{position}.{axis}" for axis in "xyz"] if kind is Dim3 else [f"a{position}"]
    body = f"return CALL({number}, {', '.join(words) or 0});"
    return f"uint64_t {name}({', '.join(parameters) or 'void'}) {{ {body} }}\n"


def _definitions(of_runtime: bool) -> Iterator[str]:
    yield '#include "client.h"\n'
    for number, name in enumerate(exported_names()):
        if is_of_runtime(name) == of_runtime:
            yield _definition(number, name)


def sources() -> dict[str, str]:
    return {
        **{file.name: file.read_text() for file in (Path(__file__).parent / "loaded").glob("*.[ch]")},
        "runtime.c": "".join(_definitions(of_runtime=True)),
        "driver.c": "".join(_definitions(of_runtime=False)),
        "versions": f"{RUNTIME} {{ global: *; }};\n",
        "sitecustomize.py": _SITECUSTOMIZE,
    }


def c_compiler() -> str:
    return find_compiler("CC", ["cc", "gcc", "clang"], _PURPOSE)


def compile_commands() -> list[list[str]]:
    """For a folder with the sources."""
    start = [c_compiler(), "-std=gnu11", "-shared", "-fPIC", "-pthread"]
    runtime = ["registration.c", "runtime.c", f"./{DRIVER}", "-Wl,--version-script=versions"]
    return [
        [*start, "client.c", "driver.c", "-ldl", f"-Wl,-soname,{DRIVER}", "-o", DRIVER],
        [*start, *runtime, f"-Wl,-soname,{RUNTIME}", "-o", RUNTIME],
    ]


def _build(folder: Path) -> None:
    for command in compile_commands():
        run_step(command, folder, f"the libraries for {_PURPOSE} do not build")


def library_folder() -> Path:
    return built_folder("cuda-libraries", sources(), "", _build)
