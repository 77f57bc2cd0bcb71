"""Addresses and guards as front ends compute them, tested by the warnings that depend on them."""

import pytest
from sketches import module, warnings
from support import diagnose

from nvptx_isel import explain_ir

SHARED = "ptr addrspace(3)"
STORE = [
    "cp.async.bulk.global.shared::cta.bulk_group [data], [tile+1024], 16;",
    "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
]
SHUFFLE = "call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 {}, i32 {}, i32 31)"


@pytest.mark.parametrize(
    ("lines", "offset"),
    [
        (["%o = add i32 %tid, 1024"], 1024),
        (["%a = add i32 %n, 1030", "%o = sub i32 %a, %n"], 1030),
        (
            [
                "%a = shl i32 %n, 2",
                "%b = mul i32 -4, %n",
                "%c = add i32 %a, %b",
                "%o = or disjoint i32 %c, 1024",
            ],
            1024,
        ),
        (["%a = and i32 %n, 0", "%o = xor i32 %a, 1036"], 1036),
        (["%a = xor i32 %n, 0", "%b = sub i32 %a, %n", "%o = add i32 %b, 1024"], 1024),
        (["%a = and i32 %n, 7", "%b = and i32 %n, 7", "%c = sub i32 %a, %b", "%o = add i32 %c, 1024"], 1024),
        (["%o = select i1 %leader, i32 1024, i32 %n"], 1024),
        (["%o = select i1 %consumer, i32 %n, i32 1021"], 1021),
        ([f"%a = {SHUFFLE.format('%tid', 4)}", "%o = shl i32 %a, 8"], 1024),
        (
            [
                "%a = sdiv i32 -2049, -2",
                "%b = srem i32 -7, 4",
                "%c = lshr i32 -1, 30",
                "%d = add i32 %b, %c",
                "%o = add i32 %a, %d",
            ],
            1024,
        ),
        (
            [
                "%a = trunc i32 -128 to i8",
                "%b = zext i8 %a to i32",
                "%c = sext i1 true to i32",
                "%d = mul i32 %b, %c",
                "%o = mul i32 %d, -8",
            ],
            1024,
        ),
        (["%o = add i32 %tid, 1020"], 1020),
        (["%o = add i32 %tid, 1040"], 1040),
        (["%o = add i32 %n, 1024"], None),
        (["%o = select i1 %sometimes, i32 1024, i32 0"], None),
        (
            [
                "%a = trunc i32 %n to i8",
                "%b = zext i8 %a to i32",
                "%c = sub i32 %n, %b",
                "%o = add i32 %c, 1024",
            ],
            None,
        ),
    ],
)
def test_a_write_hits_if_its_four_bytes_provably_meet_the_buffer(lines, offset):
    write = [f"%p = getelementptr i8, {SHARED} @tile, i32 %o", f"store i32 0, {SHARED} %p"]
    hits = offset is not None and 1020 < offset < 1040
    assert [code for code, _ in warnings([*lines, *write, *STORE])] == (["sync-proxy-fence"] if hits else [])


@pytest.mark.parametrize(
    ("access", "hits"),
    [
        ("st.shared.v4.b32 [tile+1012], {x, x, x, x};", True),
        ("st.shared.v2.b32 [tile+1016], {x, x};", False),
        ("red.shared.add.f16x2 [tile+1022], x;", True),
        ("stmatrix.sync.aligned.m8n8.x1.shared.b16 [tile+1010], {x};", True),
        ("@never st.shared.b32 [tile+1024], x;", False),
        (
            f"%v = atomicrmw add {SHARED} getelementptr ({{ i8, [2 x i64] }}, {SHARED} @tile, i32 "
            "42, i32 1, i32 1), i8 1 monotonic",
            True,
        ),
        (f"call void @llvm.memcpy.p3.p1.i32({SHARED} @tile, ptr addrspace(1) %data, i32 1025, i1 0)", True),
        (f"call void @llvm.memcpy.p1.p3.i32(ptr addrspace(1) %data, {SHARED} @tile, i32 1025, i1 0)", False),
    ],
)
def test_each_kind_of_write_has_its_size(access, hits):
    assert bool(warnings([access, *STORE])) == hits


@pytest.mark.parametrize(
    ("lines", "threads"),
    [
        (["%g = icmp ugt i32 %tid, 99"], 28),
        (["%lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()", "%g = icmp eq i32 %lane, 3"], 4),
        (["%e = call { i32, i1 } @llvm.nvvm.elect.sync(i32 -1)", "%g = extractvalue { i32, i1 } %e, 1"], 4),
        (['%g = call i1 asm "elect.sync _|$0, -1;", "=b"()'], 4),
        (['%t = call i32 asm "mov.u32 $0, %tid.x;", "=r"()', "%g = icmp slt i32 %t, 5"], 5),
        (["%w = lshr i32 %tid, 5", f"%u = {SHUFFLE.format('%w', 0)}", "%g = icmp eq i32 %u, 2"], 32),
        (["%g = and i1 %sometimes, %leader"], 1),
        (["%g = select i1 %consumer, i1 %sometimes, i1 false"], 96),
        (["%a = or i1 %sometimes, %consumer", "%g = xor i1 %a, true"], 32),
        (["%g = or i1 %sometimes, %leader"], 128),
    ],
)
def test_how_many_threads_pass_a_guard(lines, threads):
    arrival = "mbarrier.arrive.shared.b64 _, [bar];"
    (seen,) = explain_ir(module([*lines, "if g {", arrival, "}"]), "sm_90a").protocols
    assert [use.threads for use in seen.barriers[0].arrivals] == [threads]


def test_a_switch_on_the_warp_divides_the_threads():
    arrival = "mbarrier.arrive.shared.b64 _, [bar];"
    sketch = [
        "%w = lshr i32 %tid, 5 switch i32 %w, label %rest [i32 0, label %few i32 2, label %some "
        "i32 3, label %some]",
        *("few:", arrival, "ret void some:", arrival, "ret void rest:", arrival),
    ]
    (seen,) = explain_ir(module(sketch), "sm_90a").protocols
    assert [use.threads for use in sorted(seen.barriers[0].arrivals, key=lambda use: use.line)] == [
        32,
        64,
        32,
    ]


@pytest.mark.parametrize(
    "array", ["external addrspace(3) global [64 x i64]", "internal addrspace(3) global [0 x i8] undef"]
)
def test_all_dynamic_arrays_are_one(array):
    sketch = [
        f"@a = {array}",
        "@b = external addrspace(3) global [0 x i8]",
        f"call void @llvm.nvvm.mbarrier.init.shared({SHARED} @a, i32 1)",
        f"call i64 @llvm.nvvm.mbarrier.arrive.shared({SHARED} @b)",
    ]
    assert warnings(sketch) == []


def test_a_barrier_that_is_chosen_at_run_time_may_be_either():
    def sketch(other):
        init = f"call void @llvm.nvvm.mbarrier.init.shared({SHARED} %p, i32 1)"
        return [
            f"%p = select i1 %sometimes, {SHARED} @tile, {SHARED} {other}",
            init,
            "mbarrier.arrive.shared.b64 _, [bar];",
        ]

    assert (warnings(sketch("@bar")), len(warnings(sketch("@other")))) == ([], 1)


def test_a_message_names_the_place_of_a_buffer():
    read = f"%v = load i32, {SHARED} %mine"
    sketch = [
        "mbarrier.init.shared.b64 [bar], 128; mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16;",
        "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [tile], [data], 16, [bar];",
        read,
        "mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra again;",
    ]
    (warning,) = diagnose(module(sketch), ignore=())
    assert warning.message.startswith("this reads @tile before any wait")
