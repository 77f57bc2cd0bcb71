"""The launches that tools/benchmark_emulator.py times. Each checks its values, and gives its seconds."""

import time
from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl

jit: Callable[[Callable[..., None]], Any] = triton.jit


@jit
def _add(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: tl.tensor, TILE: tl.constexpr) -> None:
    i = tl.program_id(0) * TILE + tl.arange(0, TILE)
    tl.store(out + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


@jit
def _softmax(x: tl.tensor, out: tl.tensor, width: tl.tensor, TILE: tl.constexpr) -> None:
    j = tl.arange(0, TILE)
    i = tl.program_id(0) * width + j
    row = tl.load(x + i, j < width, float("-inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + i, powers / tl.sum(powers), j < width)


@jit
def _product(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.tensor, TILE: tl.constexpr, DEPTH: tl.constexpr
) -> None:
    rows = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    columns = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    sums = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, n, DEPTH):
        k = start + tl.arange(0, DEPTH)
        sums = tl.dot(tl.load(a + rows * n + k[None, :]), tl.load(b + k[:, None] * n + columns), sums)
    tl.store(c + rows * n + columns, sums.to(tl.float16))


def _timed(kernel: Any, *args: object) -> float:
    start = time.perf_counter()
    kernel(*args)
    return time.perf_counter() - start


def add(n: int = 1 << 20) -> float:
    x, y, out = torch.randn(n), torch.randn(n), torch.empty(n)
    seconds = _timed(_add[(n // 1024,)], x, y, out, n, 1024)
    assert torch.equal(out, x + y)
    return seconds


def softmax() -> float:
    x, out = torch.randn(512, 1024), torch.empty(512, 1024)
    seconds = _timed(_softmax[(512,)], x, out, 1024, 1024)
    torch.testing.assert_close(out, x.softmax(1))
    return seconds


def product() -> float:
    a, b, c = (torch.randint(-2, 3, (512, 512)).half() for _ in range(3))
    seconds = _timed(_product[(4, 4)], a, b, c, 512, 128, 64)
    assert torch.equal(c.float(), a.float() @ b.float())
    return seconds
