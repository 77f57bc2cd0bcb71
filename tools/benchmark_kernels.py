"""The launches that tools/benchmark_emulator.py times. Each checks its values, and gives its seconds."""

import time
from collections.abc import Callable
from itertools import count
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


@jit
def _attention(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    TILE: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    features = tl.program_id(1) * n * WIDTH + tl.arange(0, WIDTH)[None, :]
    own = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None] * WIDTH + features
    queries = tl.load(q + own)
    peak = tl.full((TILE,), float("-inf"), tl.float32)
    total = tl.zeros((TILE,), tl.float32)
    sums = tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, n, WIDTH):
        others = (start + tl.arange(0, WIDTH))[:, None] * WIDTH + features
        scores = tl.dot(queries, tl.load(k + others).T) * 0.125
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp(scores - new_peak[:, None])
        decay = tl.exp(peak - new_peak)
        total = total * decay + tl.sum(weights, 1)
        sums = tl.dot(weights.to(tl.float16), tl.load(v + others), sums * decay[:, None])
        peak = new_peak
    tl.store(out + own, (sums / total[:, None]).to(tl.float16))


@jit
def _shift(x: tl.tensor, OFFSET: tl.constexpr) -> None:
    i = tl.arange(0, 1024)
    tl.store(x + i, tl.load(x + i) + OFFSET)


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


def product(n: int = 512, is_normal: bool = False) -> float:
    a, b, c = ((torch.randn(n, n) if is_normal else torch.randint(-2, 3, (n, n))).half() for _ in range(3))
    seconds = _timed(_product[(n // 128, n // 128)], a, b, c, n, 128, 64)
    torch.testing.assert_close(c.float(), a.float() @ b.float(), atol=0.1, rtol=0.002)
    return seconds


def attention() -> float:
    q, k, v, out = (torch.randn(8, 1024, 64).half() for _ in range(4))
    seconds = _timed(_attention[(8, 8)], q, k, v, out, 1024, 128, 64)
    expected = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float())
    torch.testing.assert_close(out.float(), expected, atol=0.002, rtol=0.01)
    return seconds


_offsets = count(1)


def first_launch() -> float:
    """Of a kernel that this process has not seen. Triton's compiling is not counted."""
    x, offset = torch.zeros(1024), next(_offsets)
    _shift.warmup(x, offset, grid=(1,))
    seconds = _timed(_shift[(1,)], x, offset)
    assert (x == offset).all()
    return seconds
