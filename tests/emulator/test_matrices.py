"""Fragments and tensor memory, against the ISA's formulas written out lane by lane."""

import numpy as np
import pytest
from launching import WAIT, fault_of, ptx

from nvptx_isel.emulator import run

FOUR = "{r0, r1, r2, r3}"
ALLOCATE = "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [tile], 32; ld.shared.b32 r15, [tile];"
FREE = "tcgen05.dealloc.cta_group::1.sync.aligned.b32 r15, 32;"
FILL = "mad.wide.u32 d, thread, 16, given; ld.global.v4.b32 {r4, r5, r6, r7}, [d];"
KEEP = f"mad.wide.u32 d, thread, 16, out; st.global.v4.b32 [d], {FOUR};"
TO_SHARED = (
    f"{FILL} mov.u32 mine, tile; mad.lo.u32 mine, thread, 16, mine; st.shared.v4.b32 [mine + 512], "
    f"{{r4, r5, r6, r7}};"
)


def warp(given, *lines):
    """What the 32 lanes leave in four registers."""
    out = np.zeros((32, 4), np.uint32)
    run(ptx(*lines, KEEP, pointers="out given"), [out, given], block=32)
    return out


@pytest.mark.parametrize("turn", ["", ".trans"])
def test_ldmatrix_gives_each_lane_two_neighbours_and_stmatrix_puts_them_back(turn):
    matrices = np.arange(256, dtype=np.uint16).reshape(4, 8, 8)
    load = (
        f"{TO_SHARED} bar.warp.sync -1; ldmatrix.sync.aligned.m8n8.x4{turn}.shared.b16 {FOUR}, [mine + 512];"
    )
    held = matrices.swapaxes(1, 2) if turn else matrices
    wanted = [held[:, lane // 4, lane % 4 * 2 :][:, :2] for lane in range(32)]
    assert np.array_equal(warp(matrices, load).view(np.uint16).reshape(32, 4, 2), wanted)
    back = f"stmatrix.sync.aligned.m8n8.x4{turn}.shared.b16 [mine], {FOUR}; ld.shared.v4.b32 {FOUR}, [mine];"
    assert warp(matrices, load, back).tobytes() == matrices.tobytes()


@pytest.mark.parametrize(
    ("types", "dtype"), [("f32.f16.f16.f32", "f2"), ("f32.tf32.tf32.f32", "f4"), ("s32.s8.s8.s32", "i1")]
)
def test_mma(types, dtype):
    each = 4 // np.dtype(dtype).itemsize
    a = np.random.default_rng(0).integers(-5, 6, (16, 8 * each))
    parts = [
        [a[lane // 4 + 8 * (i % 2), (i // 2 * 4 + lane % 4) * each :][:each] for i in range(4)]
        for lane in range(32)
    ]
    multiply = (
        f"mma.sync.aligned.m16n8k{8 * each}.row.col.{types} {FOUR}, {{r4, r5, r6, r7}}, {{r4, r6}}, "
        f"{{0, 0, 0, 0}};"
    )
    got, wanted = (
        warp(np.array(parts, dtype), FILL, multiply).view("i4" if dtype == "i1" else "f4"),
        a @ a[:8].T,
    )
    assert np.array_equal(
        got,
        [[wanted[lane // 4 + 8 * (i // 2), lane % 4 * 2 + i % 2] for i in range(4)] for lane in range(32)],
    )


@pytest.mark.parametrize(("operation", "combine"), [("and", np.bitwise_and), ("xor", np.bitwise_xor)])
def test_mma_of_single_bits(operation, combine):
    a = np.random.default_rng(0).integers(0, 1 << 32, (16, 8), np.uint32)
    parts = [[a[lane // 4 + 8 * (i % 2), i // 2 * 4 + lane % 4] for i in range(4)] for lane in range(32)]
    multiply = (
        f"mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.{operation}.popc {FOUR}, "
        "{r4, r5, r6, r7}, {r4, r6}, {0, 0, 0, 0};"
    )
    wanted = np.bitwise_count(combine(a[:, None], a[:8])).sum(axis=2)
    assert np.array_equal(
        warp(np.array(parts), FILL, multiply),
        [[wanted[lane // 4 + 8 * (i // 2), lane % 4 * 2 + i % 2] for i in range(4)] for lane in range(32)],
    )


@pytest.mark.parametrize(
    ("shape", "place"),
    [
        ("32x32b.x4", lambda t, i: (t, i)),
        ("16x128b.x2", lambda t, i: (t // 4 + 8 * (i % 2), t % 4 + 4 * (i // 2))),
        ("16x256b.x1", lambda t, i: (t // 4 + 8 * (i // 2), t % 4 * 2 + i % 2)),
    ],
)
def test_a_load_of_tensor_memory(shape, place):
    given = np.arange(128, dtype=np.uint32).reshape(32, 4)
    stores = [f"tcgen05.st.sync.aligned.32x32b.x4.b32 [r15 + {n}], {{r4, r5, r6, r7}};" for n in (0, 4)]
    load = f"tcgen05.wait::st.sync.aligned; tcgen05.ld.sync.aligned.{shape}.b32 {FOUR}, [r15];"
    got = warp(given, ALLOCATE, FILL, *stores, load, "tcgen05.wait::ld.sync.aligned;", FREE)
    assert np.array_equal(got, [[np.tile(given, 2)[place(t, i)] for i in range(4)] for t in range(32)])


COPY = [
    f"@leader mbarrier.init.shared.b64 [bar], 1; {ALLOCATE} {TO_SHARED} fence.proxy.async; bar.sync 0;",
    "mov.u64 d, tile; add.u64 d, d, 512; shr.u64 d, d, 4; or.b64 d, d, 0x400800000000;",
    "@leader tcgen05.cp.cta_group::1.32x128b.warpx4 [r15], d;",
    f"@leader tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [bar]; {WAIT}",
    f"tcgen05.ld.sync.aligned.32x32b.x4.b32 {FOUR}, [r15]; tcgen05.wait::ld.sync.aligned; {FREE}",
]


def test_a_copy_to_tensor_memory():
    given = np.arange(128, dtype=np.uint32).reshape(32, 4)
    assert np.array_equal(warp(given, *COPY), given)


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (WAIT, "", "run-race"),
        (FREE, "", "run-trap"),
        (f"{FOUR}, [r15]", f"{FOUR}, [r15 + 0x100000]", "run-bounds"),
    ],
)
def test_tensor_memory_is_checked(old, new, code):
    program = ptx(*COPY, pointers="given").replace(old, new)
    assert fault_of(program, [np.zeros(128, np.uint32)], block=32).code == code


def test_a_load_takes_its_quarter_from_its_warp_and_strict_says_so():
    program = ptx(*COPY, pointers="given").replace(f"{FOUR}, [r15]", f"{FOUR}, [r15 + 0x200000]")
    given = np.arange(128, dtype=np.uint32)
    assert not run(program, [given], block=32).diagnostics
    assert np.array_equal(given, np.arange(128))
    assert [one.code for one in run(program, [given], block=32, strict=True).diagnostics] == ["run-strict"]


def test_ldmatrix_extends_the_signs_of_four_bits_from_rows_of_eight_bytes():
    values = np.random.default_rng(0).integers(-8, 8, (4, 8, 16))
    given = np.zeros(512, np.uint8)
    given[:256] = (values[..., ::2] & 15 | (values[..., 1::2] & 15) << 4).ravel()
    rows = "bar.warp.sync -1; mov.u32 mine, tile; mad.lo.u32 mine, thread, 8, mine;"
    got = warp(given, TO_SHARED, rows, f"ldmatrix.sync.aligned.m8n16.x4.shared.s8.s4 {FOUR}, [mine + 512];")
    wanted = [values[:, lane // 4, lane % 4 * 4 :][:, :4] for lane in range(32)]
    assert np.array_equal(got.view(np.int8).reshape(32, 4, 4), wanted)
