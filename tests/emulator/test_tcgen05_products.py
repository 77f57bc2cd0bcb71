"""Shifts in tensor memory, and the layouts of narrow factors, against NumPy."""

import numpy as np
import pytest
from launching import WAIT, fault_of, ptx

from nvptx_isel.emulator import run

SIXTEEN = "{" + ", ".join(f"v{n}" for n in range(16)) + "}"
COMMIT = f"@leader tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [bar]; {WAIT}"
A_COLUMN = 16
A_DESCRIPTOR = 0x4020_0008_0000
"""No swizzle. Each 8 rows take 512 bytes, with 128 bytes for each 16 of a row."""
E2M3 = np.array([code / 8 if code < 8 else (8 + code % 8) * 2.0 ** (code // 8 - 4) for code in range(32)])


def kernel(*lines, column=0):
    """The rows of `a` are in tensor memory from `A_COLUMN` on, and in `tile` after the 16 rows of `b`.

    `d0` and `d1` are their descriptors. It ends by storing 16 columns in `out`.
    """
    return ptx(
        ".reg .b32 v<16>, base, lanes; .shared .b32 slot; setp.lt.u32 q, thread, 32;",
        "@leader mbarrier.init.shared.b64 [bar], 1;",
        "@q tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [slot], 32; bar.sync 0;",
        "ld.shared.b32 base, [slot]; and.b32 lanes, thread, 96; mad.lo.u32 lanes, lanes, 65536, base;",
        "shr.u32 r0, thread, 3; and.b32 r1, thread, 7; mov.u32 mine, tile; setp.lt.u32 p, thread, 16;",
        "mad.lo.u32 mine, r0, 512, mine; mad.lo.u32 mine, r1, 16, mine;",
        "mad.wide.u32 a, thread, 64, a; mad.wide.u32 b, thread, 64, b; mad.wide.u32 out, thread, 64, out;",
        *(
            f"@p ld.global.v4.b32 {four}, [b + {16 * n}]; @p st.shared.v4.b32 [mine + {128 * n}], {four};"
            f"ld.global.v4.b32 {four}, [a + {16 * n}]; st.shared.v4.b32 [mine + {1024 + 128 * n}], {four};"
            for n, four in enumerate(fours())
        ),
        f"tcgen05.st.sync.aligned.32x32b.x16.b32 [lanes + {A_COLUMN}], {SIXTEEN};",
        "tcgen05.wait::st.sync.aligned; fence.proxy.async; bar.sync 0;",
        f"mov.u64 d1, tile; shr.u64 d1, d1, 4; or.b64 d1, d1, {A_DESCRIPTOR}; add.u64 d0, d1, 64;",
        *lines,
        f"tcgen05.ld.sync.aligned.32x32b.x16.b32 {SIXTEEN}, [lanes + {column}];",
        "tcgen05.wait::ld.sync.aligned;",
        *(f"st.global.v4.b32 [out + {16 * n}], {four};" for n, four in enumerate(fours())),
        "bar.sync 0; @q tcgen05.dealloc.cta_group::1.sync.aligned.b32 base, 32;",
        pointers="out a b",
        shared=1024 + 8192,
    )


def fours():
    return ["{" + ", ".join(f"v{4 * n + i}" for i in range(4)) + "}" for n in range(4)]


def product(kind, types, a=f"[base + {A_COLUMN}]", m=128):
    descriptor = types | 1 << 4 | 2 << 17 | m // 16 << 24
    return f"setp.ne.u32 p, 0, 0; @leader tcgen05.mma.cta_group::1.{kind} [base], {a}, d1, {descriptor}, p;"


def result_of(program, a, b):
    out = np.zeros((128, 16), np.float32)
    assert not run(program, [out, a, b], block=128).diagnostics
    return out


def factors():
    random = np.random.default_rng(0)
    return [random.integers(-9, 10, (rows, 16)).astype(np.float32) for rows in (128, 16)]


def shifted(a):
    """In the first 8 columns each row takes the next, but for the last of every 32."""
    result = a.copy()
    for row in range(128):
        if row % 32 != 31:
            result[row, :8] = a[row + 1, :8]
    return result


SHIFT = f"@leader tcgen05.shift.cta_group::1.down [base + {A_COLUMN}];"
TF32 = 2 << 7 | 2 << 10


def test_a_shift_moves_eight_columns_within_each_quarter():
    a, b = factors()
    assert np.array_equal(result_of(kernel(SHIFT, COMMIT, column=A_COLUMN), a, b), shifted(a))


def test_ashift_moves_a_after_the_product_has_read_it():
    a, b = factors()
    first = product("kind::tf32.ashift", TF32)
    assert np.array_equal(result_of(kernel(first, COMMIT), a, b), a[:, :8] @ b[:, :8].T)
    again = kernel(first, product("kind::tf32", TF32), COMMIT)
    assert np.array_equal(result_of(again, a, b), shifted(a)[:, :8] @ b[:, :8].T)


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        ([SHIFT, "bar.sync 0;"], "run-race"),
        ([product("kind::tf32.ashift", TF32), "bar.sync 0;"], "run-race"),
        ([SHIFT.replace("base + 16", "base + 0x10010"), COMMIT], "run-misaligned"),
        ([SHIFT.replace("base + 16", "base + 28"), COMMIT], "run-bounds"),
        ([product("kind::tf32.ashift", TF32, m=64), COMMIT], "run-bounds"),
    ],
)
def test_a_shift_is_checked(lines, code):
    arguments = [np.zeros((128, 16), np.float32), *factors()]
    assert fault_of(kernel(*lines, column=A_COLUMN), arguments, block=128).code == code


def packed(codes, bits):
    """Rows of 64 bytes, with the codes side by side from the lowest bit."""
    numbers = (sum(int(code) << bits * place for place, code in enumerate(row)) for row in codes)
    return np.array([list(number.to_bytes(64, "little")) for number in numbers], np.uint8)


@pytest.mark.parametrize("a_operand", ["d0", f"[base + {A_COLUMN}]"])
def test_six_bits_have_no_padding_with_the_longer_k(a_operand):
    random = np.random.default_rng(1)
    a, b = (random.integers(0, 64, (rows, 64)) for rows in (128, 16))
    program = kernel(product("kind::f8f6f4", 3 << 7 | 3 << 10 | 1 << 29, a_operand), COMMIT)
    values = np.concatenate([E2M3, -E2M3])
    assert np.array_equal(result_of(program, packed(a, 6), packed(b, 6)), values[a] @ values[b].T)


def test_a_copy_over_the_scales_of_a_product_is_a_warning_and_over_its_a_an_error():
    def program(column):
        descriptor = 2 << 17 | 1 << 23 | 1 << 27
        operands = f"[base], [base + {A_COLUMN}], d1, {descriptor}, [base + 24], [base + 28], p"
        multiply = (
            f"setp.ne.u32 p, 0, 0; @leader tcgen05.mma.cta_group::1.kind::mxf8f6f4.block_scale {operands};"
        )
        return kernel(
            multiply, f"@leader tcgen05.cp.cta_group::1.32x128b.warpx4 [base + {column}], d0;", COMMIT
        )

    arguments = [np.zeros((128, 16), np.float32), *factors()]
    [warning] = run(program(24), arguments, block=128).diagnostics
    assert (warning.severity, warning.code) == ("warning", "run-race")
    assert fault_of(program(A_COLUMN), arguments, block=128).code == "run-race"
