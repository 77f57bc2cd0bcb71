import triton
import triton.language as tl


@triton.jit
def fill(out, value, TILE: tl.constexpr):
    tl.store(out + tl.arange(0, TILE), value)


@triton.jit
def fill_bfloat(out, value: tl.bfloat16):
    tl.store(out, value)


@triton.jit
def follow(table, out):
    tl.store(out, tl.load(tl.load(table).to(tl.pointer_type(tl.float32))))


@triton.jit
def shout(x):
    value = tl.load(x)
    tl.device_print("value", value)
    tl.device_assert(value < 5, "too large")


@triton.jit
def fetch(x, out):
    tl.store(out + tl.arange(0, 16), x.load([0, 0]).reshape(16))


@triton.jit
def sum_masked(x, out, n):
    lanes = tl.arange(0, 256)
    tl.store(out, tl.sum(tl.load(x + lanes, lanes < n)))
