"""What orders two accesses, and what does not."""

import numpy as np
import pytest
from launching import MEET, WAIT, fault_of, ptx

from nvptx_isel.emulator import run

seeds = pytest.mark.parametrize("seed", range(3))
BUMP = "ld.global.b32 r1, [out]; add.u32 r1, r1, 1; st.global.b32 [out], r1;"


def words(*counts):
    return [np.zeros(count, np.int32) for count in counts]


def locked(acquire, release):
    take = f"spin: atom{acquire}.global.cas.b32 r, [lock], 0, 1; setp.ne.u32 p, r, 0; @p bra spin;"
    return ptx(take, BUMP, f"atom{release}.global.exch.b32 r, [lock], 0;", pointers="out lock")


@seeds
def test_a_lock_orders_lanes_warps_and_ctas(seed):
    out, lock = words(1, 1)
    run(locked(".acquire.gpu", ".release.gpu"), [out, lock], 3, block=40, seed=seed)
    assert out[0] == 120


@pytest.mark.parametrize(
    "orders", [("", ".release.gpu"), (".acquire.gpu", ""), (".acquire.cta", ".release.cta")]
)
def test_a_lock_that_is_too_weak_does_not(orders):
    assert fault_of(locked(*orders), words(1, 1), 3).code == "run-race"


@seeds
@pytest.mark.parametrize("writer", [0, 1])
def test_a_flag_with_fences_orders_ctas_whichever_starts_first(seed, writer):
    program = ptx(
        f"mov.u32 r, %ctaid.x; setp.ne.u32 p, r, {writer}; @p bra spin;",
        "st.global.b32 [out], 6; fence.acq_rel.gpu; st.relaxed.gpu.global.b32 [flag], 1; ret;",
        "spin: ld.relaxed.gpu.global.b32 r, [flag]; setp.eq.u32 p, r, 0; @p bra spin; fence.acq_rel.gpu;",
        BUMP,
        pointers="out flag",
    )
    out, flag = words(1, 1)
    run(program, [out, flag], 2, seed=seed)
    assert out[0] == 7
    assert fault_of(program.replace("fence.acq_rel.gpu;", ""), words(1, 1), 2, seed=seed).code == "run-race"


def test_a_spin_that_nobody_ends_is_a_deadlock_though_it_counts():
    spin = (
        "mov.u32 r1, 0; spin: add.u32 r1, r1, 1; ld.volatile.global.b32 r, [out]; setp.eq.u32 p, r, 0; "
        "@p bra spin;"
    )
    assert fault_of(ptx(spin, "st.global.b32 [out], r1;"), words(1)).code == "run-deadlock"


def test_a_loop_that_waits_for_the_clock_ends():
    wait = (
        "mov.u32 r1, %clock; spin: mov.u32 r, %clock; sub.u32 r, r, r1; setp.lt.u32 p, r, 200; @p bra spin;"
    )
    (out,) = words(1)
    run(ptx(wait, "st.global.b32 [out], r;"), [out])
    assert out[0] >= 200


@pytest.mark.parametrize(("threads", "is_race"), [(32, False), (64, True)])
def test_a_spare_warp_may_load_what_another_updates_unless_it_uses_the_value(threads, is_race):
    program = ptx(
        "and.b32 r, thread, 31; mad.wide.u32 d, r, 4, out; ld.global.b32 r1, [d]; add.u32 r1, r1, 1;",
        f"setp.lt.u32 p, thread, {threads}; mad.wide.u32 d, thread, 4, out; @p st.global.b32 [d], r1;",
    )
    (out,) = words(64)
    if is_race:
        assert fault_of(program, [out], block=64).code == "run-race"
    else:
        run(program, [out], block=64)
        assert out.sum() == 32


@pytest.mark.parametrize(
    ("step", "is_race"), [("fma.rn.f32 r, r1, r1, r3", False), ("fma.rn.f32 r, r1, r1, r2", True)]
)
def test_only_a_sum_from_a_fused_butterfly_may_be_stored_with_different_bits(step, is_race):
    program = ptx(
        "cvt.rn.f32.u32 r1, thread; add.f32 r1, r1, 0.3; mul.f32 r2, r1, r1;",
        f"shfl.sync.bfly.b32 r3, r2, 1, 31, -1; {step};",
        "and.b32 mine, mine, -8; st.shared.b32 [mine], r;",
    )
    if is_race:
        assert fault_of(program, [None], block=32).code == "run-race"
    else:
        assert run(program, [None], block=32).diagnostics == ()


SEND = [
    f"mbarrier.init.shared.b64 [bar], 1; mbarrier.arrive.expect_tx.shared.b64 _, [bar], 4; {MEET}",
    "mov.u32 r, %cluster_ctarank; xor.b32 r1, r, 1; mov.u32 r3, bar;",
    "mapa.shared::cluster.u32 r2, mine, r1; mapa.shared::cluster.u32 r3, r3, r1;",
    "st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [r2], r, [r3];",
    WAIT,
    f"ld.shared.b32 r1, [mine]; mad.wide.u32 out, r, 4, out; st.global.b32 [out], r1; {MEET}",
]


def test_peers_exchange_words_through_their_barriers():
    (out,) = words(2)
    run(ptx(*SEND), [out], 2, cluster=2)
    assert out.tolist() == [1, 0]
    assert fault_of(ptx(*SEND).replace(WAIT, ""), [out], 2, cluster=2).code == "run-race"


@seeds
def test_cancelled_clusters_are_each_worked_once(seed):
    program = ptx(
        ".reg .b128 answer; mbarrier.init.shared.b64 [bar], 1; mov.u32 r, %ctaid.x; mov.u32 r1, 0;",
        "work: mad.wide.u32 d, r, 4, out; red.global.add.u32 [d], 1;",
        "mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16;",
        "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [tile], [bar];",
        "again: mbarrier.try_wait.parity.shared.b64 p, [bar], r1; @!p bra again; xor.b32 r1, r1, 1;",
        (
            "ld.shared.b128 answer, [tile]; clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, "
            "answer; @!p ret;"
        ),
        "clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 r, answer; bra work;",
    )
    (out,) = words(21)
    run(program, [out], 21, seed=seed)
    assert (out == 1).all()


def test_memory_follows_the_resident_ctas_and_not_the_grid():
    program = ptx("st.shared.b32 [mine], thread; @leader red.global.add.u32 [out], 1;", shared=16384)
    (out,) = words(1)
    run(program, [out], 4000, block=32, max_memory=16 << 20)
    assert out[0] == 4000
    assert fault_of(program, [out], max_memory=1000).code == "run-limit"


@seeds
def test_a_read_that_comes_before_its_write_is_the_race_and_not_the_rubbish_that_it_got(seed):
    program = ptx(
        "@!leader bra late; ld.shared.b32 r, [tile]; st.global.b32 [out], r; ret;",
        "late: setp.eq.u32 p, thread, 32; @p st.shared.b32 [tile], 1;",
    )
    assert fault_of(program, words(1), block=33, seed=seed).code == "run-race"
    assert fault_of(program, words(1), block=32, seed=seed).code == "run-uninitialised"


@seeds
def test_a_cta_may_exit_once_it_has_arrived_on_the_barrier_of_its_cluster(seed):
    program = ptx(
        "mov.u32 r, %cluster_ctarank; setp.eq.u32 p, r, 0;",
        "@p st.global.b32 [out], 6; barrier.cluster.arrive; @p ret;",
        "barrier.cluster.wait;",
        BUMP,
        "barrier.cluster.arrive;",
    )
    (out,) = words(1)
    run(program, [out], 2, cluster=2, seed=seed)
    assert out[0] == 7
    late = program.replace("@p ret;", "@p st.global.b32 [out], 5; @p ret;")
    assert fault_of(late, words(1), 2, cluster=2, seed=seed).code == "run-race"
