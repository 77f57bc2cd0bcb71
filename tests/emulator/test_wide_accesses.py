"""The checker misses no race where it takes a vector, a line, or a warpgroup's reads of B at once."""

import numpy as np
import pytest
from launching import WAIT, fault_of, ptx

from nvptx_isel.emulator import KernelFault, run

FOUR = "{r0, r1, r2, r3}"
START = (
    "@leader mbarrier.init.shared.b64 [bar], 1; st.shared.b32 [mine], thread; st.shared.b32 [mine + 256], 0;"
    "mov.u32 r0, 99; mov.u32 r1, 99; mov.u32 r2, 99; mov.u32 r3, 99; fence.proxy.async; bar.sync 0;"
)
BULK_LOAD = "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [tile + 112], [out], 176, [bar];"
BULK_STORE = "cp.async.bulk.global.shared::cta.bulk_group [out], [tile + 112], 176;"
WIDE = {
    "load": (16, f"ld.shared.v4.b32 {FOUR}, [tile + 112]; st.global.v4.b32 [out], {FOUR};"),
    "store": (16, f"st.shared.v4.b32 [tile + 112], {FOUR};"),
    "cp.async": (16, "cp.async.cg.shared.global [tile + 112], [out], 16; cp.async.wait_all;"),
    "bulk load": (176, f"mbarrier.arrive.expect_tx.shared.b64 _, [bar], 176; {BULK_LOAD} {WAIT}"),
    "bulk store": (176, f"{BULK_STORE} cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"),
}
"""Each starts at byte 112, and has so many bytes."""


@pytest.mark.parametrize(("wide", "narrow"), [(0, 32), (32, 0)])
@pytest.mark.parametrize("name", WIDE)
def test_a_store_races_with_exactly_the_words_of_a_wide_access(name, wide, narrow):
    size, access = WIDE[name]
    program = ptx(
        START,
        f"setp.eq.u32 q, thread, {narrow}; ld.global.b32 r, [at]; mov.u32 r4, tile; add.u32 r, r, r4;",
        f"@q st.shared.b32 [r], 77; setp.ne.u32 q, thread, {wide}; @q ret;",
        access,
        pointers="out at",
    )
    racing = []
    for offset in range(96, 320, 4):
        try:
            run(program, [np.ones(64, np.int32), np.array([offset], np.int32)], block=64)
        except KernelFault as fault:
            assert fault.diagnostics[-1].code == "run-race"
            racing.append(offset)
    assert racing == list(range(112, 112 + size, 4))


PRODUCT = (
    "mov.u32 r1, 0; mov.u64 d1, tile; shr.u64 d1, d1, 4; or.b64 d1, d1, 0x80000; wgmma.fence.sync.aligned;"
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r8, r9, r10, r11}, {r1, r1, r1, r1}, d1, 0, 1, 1, 0;"
    "wgmma.commit_group.sync.aligned;"
)
DONE = "wgmma.wait_group.sync.aligned 0;"


def group(odd_warp, *lines):
    """Warp 4 is a producer, and `q` holds in one warp of the group."""
    roles = f"shr.u32 r, thread, 5; setp.eq.u32 q, r, {odd_warp}; setp.eq.u32 p, r, 4;"
    return ptx("st.shared.b32 [mine], 0; fence.proxy.async; bar.sync 0;", roles, *lines, target="sm_90a")


@pytest.mark.parametrize("odd_warp", range(4))
def test_each_warp_of_a_group_must_come_after_the_write_of_b(odd_warp):
    def program(guard, threads):
        producer = (
            f"@p st.shared.b32 [tile + 200], 1; @p fence.proxy.async; @p bar.arrive 1, {threads}; @p ret;"
        )
        return group(odd_warp, producer, f"{guard} bar.sync 1, {threads};", PRODUCT, DONE)

    assert not run(program("", 160), [np.zeros(1)], block=160).diagnostics
    assert fault_of(program("@!q", 128), [np.zeros(1)], block=160).code == "run-race"


@pytest.mark.parametrize("odd_warp", range(4))
def test_strict_asks_each_warp_of_a_group_to_wait_before_b_is_written(odd_warp):
    def codes(guard):
        producer = "@p bar.sync 1, 160; @p st.shared.b32 [tile + 200], 1; @p ret;"
        program = group(odd_warp, producer, PRODUCT, f"{guard} {DONE} bar.arrive 1, 160; {DONE}")
        return [one.code for one in run(program, [np.zeros(1)], block=160, strict=True).diagnostics]

    assert codes("") == []
    assert codes("@!q") == ["run-strict"]


COPIES = (
    "mov.u32 r4, tile; mad.lo.u32 r5, thread, 16, r4; st.shared.v4.b32 [r5], {0, 0, 0, 0}; bar.sync 0;"
    "ld.global.b32 r, [other]; xor.b32 r, r, thread; mad.lo.u32 r6, r, 16, r4;"
    "cp.async.cg.shared.global [r5], [out], 16; cp.async.wait_all;"
)
KEEP = "mad.wide.u32 d, thread, 4, out; st.global.b32 [d + 16], r0;"


@pytest.mark.parametrize(
    "access",
    [
        f"ld.shared.v4.b32 {FOUR}, [r6]; {KEEP}",
        f"ld.shared.b32 r0, [r6 + 8]; {KEEP}",
        f"ld.shared.u8 r0, [r6 + 13]; {KEEP}",
        "st.shared.v4.b32 [r6], {7, 7, 7, 7};",
        "red.shared.add.u32 [r6 + 4], 1;",
        "cp.async.cg.shared.global [r6], [zeros], 16; cp.async.wait_all;",
    ],
)
def test_a_lane_that_has_waited_for_its_cp_async_may_touch_only_its_own_chunk(access):
    def arguments(other):
        return [np.ones(64, np.int32), np.array([other], np.int32), np.zeros(4, np.int32)]

    program = ptx(COPIES, access, pointers="out other zeros")
    assert not run(program, arguments(0), block=32).diagnostics
    assert fault_of(program, arguments(1), block=32).code == "run-race"
    synchronised = ptx(COPIES, "bar.warp.sync -1;", access, pointers="out other zeros")
    assert not run(synchronised, arguments(1), block=32).diagnostics


def test_two_lanes_of_one_cp_async_race_for_a_chunk():
    lines = "st.shared.b32 [mine], 0; bar.sync 0; mad.wide.u32 d, thread, 16, out;"
    program = ptx(lines, "cp.async.cg.shared.global [tile], [d], 16; cp.async.wait_all;")
    assert fault_of(program, [np.arange(8, dtype=np.int32)], block=2).code == "run-race"
