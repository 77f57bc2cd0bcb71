"""Run the kernel of docs/examples/hopper_tile_copy.py on a GPU and check the bytes that it copies.

    python tools/run_tile_copy.py tile_copy.ptx [tile_copy.cubin ...]

It needs a Hopper GPU and NVIDIA's driver, and nothing else.
"""

from __future__ import annotations

import argparse
import ctypes
import random
import sys
from ctypes import byref, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

TILE = 32
COLUMNS, ROWS = 1000, 500
"""Neither is a multiple of TILE, so the last tiles hang over the edge."""
PITCH = 4096
"""Bytes in a row. The padding after the columns must stay as it was."""
_UINT32 = 2
_MAP_BYTES = 128


class Driver:
    def __init__(self) -> None:
        self._library = ctypes.CDLL("libcuda.so.1")
        context, name = c_void_p(), ctypes.create_string_buffer(100)
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuDeviceGetName", name, len(name), 0)
        self.name = name.value.decode()

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._library, function)(*arguments):
            raise OSError(f"{function} failed with CUresult {status}")

    def upload(self, data: bytes) -> c_uint64:
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(len(data)))
        self.call("cuMemcpyHtoD_v2", address, data, c_size_t(len(data)))
        return address

    def download(self, address: c_uint64, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        self.call("cuMemcpyDtoH_v2", data, address, c_size_t(size))
        return data.raw

    def tensor_map(self, matrix: c_uint64) -> c_uint64:
        room = ctypes.create_string_buffer(2 * _MAP_BYTES)
        aligned = ctypes.addressof(room) + -ctypes.addressof(room) % _MAP_BYTES
        shape = (c_uint64 * 2)(COLUMNS, ROWS), (c_uint64 * 1)(PITCH)
        box = (c_uint32 * 2)(TILE, TILE), (c_uint32 * 2)(1, 1)
        plain = [c_int(0)] * 4  # No interleave, swizzle, promotion or NaN fill.
        self.call("cuTensorMapEncodeTiled", c_void_p(aligned), _UINT32, 2, matrix, *shape, *box, *plain)
        return self.upload(ctypes.string_at(aligned, _MAP_BYTES))


def wrong_bytes(driver: Driver, image: bytes) -> int:
    """How many bytes of the destination, padding included, differ from what they should be."""
    before, source = random.randbytes(ROWS * PITCH), random.randbytes(ROWS * PITCH)
    destination = driver.upload(before)
    maps = [driver.tensor_map(driver.upload(source)), driver.tensor_map(destination)]
    module, kernel = c_void_p(), c_void_p()
    driver.call("cuModuleLoadData", byref(module), image)
    driver.call("cuModuleGetFunction", byref(kernel), module, b"tile_copy")
    parameters = (c_void_p * 2)(*map(ctypes.addressof, maps))
    grid = -(-COLUMNS // TILE), -(-ROWS // TILE), 1
    driver.call("cuLaunchKernel", kernel, *grid, 1, 1, 1, 0, None, parameters, None)
    driver.call("cuCtxSynchronize")
    after = driver.download(destination, len(before))
    return sum(byte != (source if i % PITCH < 4 * COLUMNS else before)[i] for i, byte in enumerate(after))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("images", nargs="+", type=Path, metavar="FILE", help="PTX or a cubin")
    paths = parser.parse_args().images
    try:
        driver = Driver()
        results = [(path, wrong_bytes(driver, path.read_bytes())) for path in paths]
    except OSError as error:
        sys.exit(f"error: {error}")
    for path, wrong in results:
        print(f"{path}: {4 * COLUMNS * ROWS} bytes to copy on {driver.name}, {wrong} wrong")
    return int(any(wrong for _, wrong in results))


if __name__ == "__main__":
    sys.exit(main())
