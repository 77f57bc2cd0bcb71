"""What a Python program needs beside the two libraries.

Each part loads only when the program imports its own.
"""

import os
from contextlib import ExitStack
from functools import partial
from typing import Any

from ..import_hooks import on_import

_FOR_GOOD = ExitStack()


def install(libraries: str) -> None:
    """Every Python that the program starts runs this, so it must stay light."""
    folder = os.environ.get("NVPTX_ISEL_FOLDER")
    if folder:
        on_import("torch", before=_load_torch_device, after=partial(_emulate_under_torch, folder))
        on_import("triton", after=_import_torch)
        on_import("cuda.bindings.cyruntime", after=_redirect_runtime)
        on_import("cutlass", before=partial(_prepare_cute_dsl, folder, libraries))


def _load_torch_device() -> None:
    from ..torch_device.library import library

    library()


def _import_torch(triton: object) -> None:
    import torch  # noqa: F401


def _emulate_under_torch(folder: str, torch: object) -> None:
    """Triton's kernels run in this process, and the supervisor shows their reports."""
    import warnings
    from importlib.util import find_spec
    from pathlib import Path

    from ..emulator.summary import SUMMARY, News
    from ..triton.emulation import cuda_device, emulate, target_for
    from .channels import Choices, connect

    def tell(news: News) -> None:
        with connect(Path(folder)) as connection:
            connection.send(news)

    target, settings = Choices.load(Path(folder))
    SUMMARY.listener = tell
    warnings.filterwarnings("ignore", module=r"nvptx_isel\.triton\.")
    has_triton = find_spec("triton")
    _FOR_GOOD.enter_context(
        emulate(target_for(target), cuda=True, **settings) if has_triton else cuda_device(target)
    )


def _redirect_runtime(module: Any) -> None:
    """cuda-bindings has the static runtime. Its other modules take their functions from this one's table."""
    import ctypes

    name_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
        ("PyCapsule_New", ctypes.pythonapi)
    )
    runtime = ctypes.CDLL("libcudart.so.13")
    for name, capsule in module.__pyx_capi__.items():
        if name.startswith("cuda") and hasattr(runtime, name):
            module.__pyx_capi__[name] = new_capsule(
                ctypes.cast(runtime[name], ctypes.c_void_p), name_of(capsule), None
            )


def _prepare_cute_dsl(folder: str, libraries: str) -> None:
    """It loads only cubins, which have their PTX if they have line tables.

    Its own runtime has the static one.
    """
    from importlib.util import find_spec
    from pathlib import Path

    from ..shared_objects import built_folder, run_step
    from .library import RUNTIME, c_compiler

    spec = find_spec("nvidia_cutlass_dsl")
    folders = spec.submodule_search_locations if spec else None
    archives = [
        file for one in folders or () for file in Path(one).glob("**/lib/libcuda_dialect_runtime_static.a")
    ]
    if not archives:
        return
    archive = max(archives)
    name = "libcute_dsl_runtime.so"
    whole = ["-Wl,--whole-archive", str(archive), "-Wl,--no-whole-archive"]
    command = [c_compiler(), "-shared", *whole, os.path.join(libraries, RUNTIME), "-o", name]
    build = partial(run_step, command, failure="the runtime of CuTe DSL does not link against the emulator")
    built = built_folder("cute-dsl-runtime", {}, (command, archive.stat().st_mtime), build)
    kept = ",".join(filter(None, [os.environ.get("CUTE_DSL_KEEP"), "ptx"]))
    os.environ.update(CUTE_DSL_LIBS=str(built / name), CUTE_DSL_LINEINFO="1", CUTE_DSL_KEEP=kept)
    os.environ.setdefault("CUTE_DSL_DUMP_DIR", folder)
