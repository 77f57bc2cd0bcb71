"""Run the two Hopper kernels of docs/examples on a GPU, and compare the bytes that they write.

    python tools/run_on_gpu.py

It needs a Hopper GPU, NVIDIA's driver, the cubin extra, and `pip install cuda-bindings`.
Everything about the launch comes from `Result.launches`.
"""

from __future__ import annotations

import ctypes
import random
import runpy
import sys
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nvptx_isel import CompileError, Launch, compile_ir

EXAMPLES = Path(__file__).parent.parent / "docs" / "examples"
COLUMNS, ROWS = 1000, 500
"""Neither is a multiple of a tile, so the last tiles hang over the edge."""
PITCH = 1024
"""Elements in a row. The padding after the columns must stay as it was."""


def packed(launch: Launch, arguments: Sequence[bytes]) -> bytearray:
    """The buffer of parameters."""
    buffer = bytearray(launch.parameters[-1].offset + launch.parameters[-1].size)
    for parameter, argument in zip(launch.parameters, arguments, strict=True):
        if len(argument) != parameter.size:
            raise ValueError(f"a parameter of {parameter.size} bytes is given {len(argument)}")
        buffer[parameter.offset : parameter.offset + parameter.size] = argument
    return buffer


def wrong_elements(source: bytes, before: bytes, after: bytes, added: int) -> int:
    """How many elements of the destination, padding included, differ from what they should be."""
    rows = zip(array("I", source), array("I", before), array("I", after), strict=True)
    return sum(
        new != ((given + added) % 2**32 if i % PITCH < COLUMNS else old)
        for i, (given, old, new) in enumerate(rows)
    )


class Gpu:
    def __init__(self) -> None:
        from cuda.bindings import driver

        self.driver = driver
        self.call("cuInit", 0)
        device = self.call("cuDeviceGet", 0)
        self.call("cuCtxSetCurrent", self.call("cuDevicePrimaryCtxRetain", device))
        self.name = self.call("cuDeviceGetName", 100, device).partition(b"\0")[0].decode()

    def call(self, function: str, *arguments: object) -> Any:
        status, *results = getattr(self.driver, function)(*arguments)
        if status != self.driver.CUresult.CUDA_SUCCESS:
            raise RuntimeError(f"{function} failed with {status.name}")
        return results[0] if results else None

    def upload(self, data: bytes) -> Any:
        address = self.call("cuMemAlloc", len(data))
        self.call("cuMemcpyHtoD", address, data, len(data))
        return address

    def tensor_map(self, matrix: Any, tile: int) -> bytes:
        driver = self.driver
        encoded = self.call(
            "cuTensorMapEncodeTiled",
            driver.CUtensorMapDataType.CU_TENSOR_MAP_DATA_TYPE_UINT32,
            2,
            int(matrix),
            [driver.cuuint64_t(COLUMNS), driver.cuuint64_t(ROWS)],
            [driver.cuuint64_t(4 * PITCH)],
            [driver.cuuint32_t(tile), driver.cuuint32_t(tile)],
            [driver.cuuint32_t(1), driver.cuuint32_t(1)],
            driver.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
            driver.CUtensorMapSwizzle.CU_TENSOR_MAP_SWIZZLE_NONE,
            driver.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_NONE,
            driver.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )
        return ctypes.string_at(encoded.getPtr(), 128)

    def run(
        self, cubin: bytes, name: str, launch: Launch, grid: tuple[int, int, int], arguments: Sequence[bytes]
    ) -> None:
        kernel = self.call("cuModuleGetFunction", self.call("cuModuleLoadData", cubin), name.encode())
        parameters = packed(launch, arguments)
        start = ctypes.addressof(ctypes.c_char.from_buffer(parameters))
        pointers = array("Q", [start + parameter.offset for parameter in launch.parameters])
        self.call(
            "cuLaunchKernel",
            kernel,
            *grid,
            *launch.required_threads or (1, 1, 1),
            0,
            0,
            pointers.buffer_info()[0],
            0,
        )
        self.call("cuCtxSynchronize")


def run_example(gpu: Gpu, example: str) -> int:
    """The number of wrong elements. `pipeline` adds 1 to a row of tiles, and the other copies one tile."""
    program = runpy.run_path(str(EXAMPLES / f"{example}.py"))
    is_pipeline, tile = example == "pipeline", program["TILE"]
    result = compile_ir(
        program["build"]("sm_90a") if is_pipeline else program["build"](), "sm_90a", werror=True
    )
    ((name, launch),) = result.launches.items()
    source, before = random.randbytes(4 * ROWS * PITCH), random.randbytes(4 * ROWS * PITCH)
    destination, across, down = gpu.upload(before), -(-COLUMNS // tile), -(-ROWS // tile)
    maps = [gpu.tensor_map(gpu.upload(source), tile), gpu.tensor_map(destination, tile)]
    if is_pipeline:
        gpu.run(result.cubin(), name, launch, (1, down, 1), [*maps, across.to_bytes(4, "little")])
    else:
        addresses = [int(gpu.upload(one)).to_bytes(8, "little") for one in maps]
        gpu.run(result.cubin(), name, launch, (across, down, 1), addresses)
    after = bytearray(len(before))
    gpu.call("cuMemcpyDtoH", after, destination, len(after))
    return wrong_elements(source, before, bytes(after), int(is_pipeline))


def main() -> int:
    try:
        gpu = Gpu()
        wrong = {example: run_example(gpu, example) for example in ("hopper_tile_copy", "pipeline")}
    except (CompileError, ImportError, RuntimeError) as error:
        sys.exit(f"error: {error}")
    for example, count in wrong.items():
        print(f"{example}: {COLUMNS * ROWS} elements on {gpu.name}, {count} wrong")
    return int(any(wrong.values()))


if __name__ == "__main__":
    sys.exit(main())
