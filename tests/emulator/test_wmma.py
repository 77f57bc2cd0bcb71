"""Whole products through `wmma`, compiled from IR, so that the counts of registers are LLVM's."""

import ml_dtypes
import numpy as np
import pytest
from launching import fault_of, ptx

from nvptx_isel import compile_ir
from nvptx_isel.emulator import run

DTYPES = {"f16": "f2", "bf16": ml_dtypes.bfloat16, "tf32": "f4", "f32": "f4", "f64": "f8"}
DTYPES |= {"s8": "i1", "u8": "u1", "s32": "i4"}
PACKED = {"s4": 4, "u4": 4, "b1": 1}
REGISTERS = {"f16": "<2 x half>", "f32": "float", "f64": "double"}
RANGES = {"u8": (0, 256), "s8": (-128, 128), "u4": (0, 16), "s4": (-8, 8), "b1": (0, 2)}
COMMON = [(16, 16, 16), (8, 32, 16), (32, 8, 16)]
TYPES = [("f16", "f16"), ("f16", "f32"), ("bf16", "f32"), ("s8", "s32"), ("u8", "s32")]
PRODUCTS = [
    *((shape, *types) for shape in COMMON for types in TYPES),
    ((16, 16, 8), "tf32", "f32"),
    ((8, 8, 4), "f64", "f64"),
]
SPARE = 32
"""Elements between the rows or columns of a strided matrix."""


def registers(part, type_, elements):
    size = PACKED.get(type_) or 8 * np.dtype(DTYPES[type_]).itemsize
    count = 8 if type_ == "f16" and part in "ab" else elements * size // (32 * max(32, size))
    return [REGISTERS.get(type_, "i32")] * count


def module(shape, factor, sum_, layouts, strides, operation=""):
    (m, n, k), stem = shape, "@llvm.nvvm.wmma.m{}n{}k{}".format(*shape)
    lines, operands = [], []

    def whole(types):
        return f"{{{', '.join(types)}}}" if len(types) > 1 else types[0]

    def taken_apart(name, types):
        if len(types) == 1:
            return [f"{types[0]} %{name}"]
        lines.extend(f"%{name}{i} = extractvalue {whole(types)} %{name}, {i}" for i in range(len(types)))
        return [f"{type_} %{name}{i}" for i, type_ in enumerate(types)]

    def access(part, type_, *values):
        verb, stride = "store" if values else "load", strides and strides[part]
        name = f"{stem}.{verb}.{part}.{layouts[part]}{'.stride' if stride else ''}.{type_}.p0"
        return f"{name}({', '.join([f'ptr %to_{part}', *values, *([f'i32 {stride}'] if stride else [])])})"

    for part, type_, elements in ("a", factor, m * k), ("b", factor, k * n), ("c", sum_, m * n):
        types = registers(part, type_, elements)
        lines.append(f"%{part} = call {whole(types)} {access(part, type_)}")
        operands += taken_apart(part, types)
    suffix = f"{sum_}.{sum_}" if factor == "f16" else factor
    name = f"{stem}.mma{operation}.{layouts['a']}.{layouts['b']}.{suffix}"
    lines.append(f"%d = call {whole(types)} {name}({', '.join(operands)})")
    lines.append(f"call void {access('d', sum_, *taken_apart('d', types))}")
    body = "\n".join(lines)
    return f"define ptx_kernel void @k(ptr %to_a, ptr %to_b, ptr %to_c, ptr %to_d) {{\n{body}\nret void\n}}"


def in_memory(matrix, type_, layout, spare):
    padded = np.pad(matrix if layout == "row" else matrix.T, [(0, 0), (0, spare)], constant_values=1)
    if type_ not in PACKED:
        return np.ascontiguousarray(padded, DTYPES[type_])
    bits = padded[:, :, None] >> np.arange(PACKED[type_]) & 1
    return np.packbits(bits.reshape(-1), bitorder="little")


def check(shape, factor, sum_, layouts, spare, operation=""):
    (m, n, k), random, layouts = shape, np.random.default_rng(0), dict(zip("abcd", layouts, strict=True))
    a, b = (random.integers(*RANGES.get(factor, (-5, 6)), size) for size in [(m, k), (k, n)])
    c = random.integers(-9, 10, (m, n))
    matrices = {"a": (a, factor), "b": (b, factor), "c": (c, sum_), "d": (0 * c, sum_)}
    arrays = [in_memory(*matrices[part], layouts[part], spare) for part in "abcd"]
    strides = spare and {part: matrices[part][0].shape[layouts[part] == "row"] + spare for part in "abcd"}
    run(compile_ir(module(shape, factor, sum_, layouts, strides, operation), "sm_90a"), arrays, block=32)
    wanted = (a[:, :, None] ^ b).sum(axis=1) if "xor" in operation else a @ b
    assert np.array_equal(arrays[3], in_memory(wanted + c, sum_, layouts["d"], spare))


@pytest.mark.parametrize(("shape", "factor", "sum_"), PRODUCTS)
@pytest.mark.parametrize("spare", [0, SPARE])
@pytest.mark.parametrize("layouts", ["row col row col", "col row col row"])
def test_a_product(shape, factor, sum_, layouts, spare):
    check(shape, factor, sum_, layouts.split(), spare)


@pytest.mark.parametrize(
    ("k", "factor", "operation"),
    [(32, "s4", ""), (32, "u4", ""), (128, "b1", ".and.popc"), (128, "b1", ".xor.popc")],
)
@pytest.mark.parametrize("spare", [0, 128])
def test_a_product_of_elements_that_share_a_byte(k, factor, operation, spare):
    check((8, 8, k), factor, "s32", ["row", "col", "row", "row"], spare, operation)


EIGHT = f"{{{', '.join(f'r{n}' for n in range(8))}}}"
LOAD = f"wmma.load.c.sync.aligned.row.m16n16k16.global.f32 {EIGHT}, [given], 16;"
STAGE = f"wmma.store.d.sync.aligned.row.m16n16k16.shared.f32 [tile], {EIGHT};"
KEEP = "ld.shared.b32 r, [mine]; mad.wide.u32 d, thread, 4, out; st.global.b32 [d], r;"
STAGED = ptx(
    f"setp.ge.u32 p, thread, 32; @p bra staged; {LOAD}",
    STAGE,
    "staged: bar.sync 0;",
    KEEP,
    pointers="out given",
)


def test_a_store_to_shared_memory_is_seen_after_a_barrier():
    out, given = np.zeros(64, np.float32), np.arange(256, dtype=np.float32)
    run(STAGED, [out, given], block=64)
    assert np.array_equal(out, given[:64])


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("bar.sync 0;", "", "run-race"),
        ("[given], 16", "[given], 24", "run-bounds"),
        ("[given], 16", "[given], thread", "run-barrier"),
        ("thread, 32", "thread, 16", "run-barrier"),
    ],
)
def test_its_accesses_are_checked(old, new, code):
    args = [np.zeros(64, np.float32), np.arange(256, dtype=np.float32)]
    assert fault_of(STAGED.replace(old, new), args, block=64).code == code
