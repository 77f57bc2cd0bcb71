"""Each practice has its level, and the real fault that looks most like it is still an error."""

from typing import NamedTuple

import numpy as np
import pytest
from launching import MEET, ptx

from nvptx_isel.emulator import KernelFault, run
from nvptx_isel.emulator.checks.practices import PRACTICES, Practice


class Case(NamedTuple):
    text: str
    """`$` stands for `allowed` in the practice, and for `wrong` in the fault."""
    allowed: str
    wrong: str
    threads: int = 64
    ctas: int = 1
    is_cluster: bool = True


def wait(label="again"):
    return f"{label}: mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra {label};"


INIT = "@leader mbarrier.init.shared.b64 [bar], 1;"
KEEP = "mad.wide.u32 d, thread, 4, out; st.global.b32 [d + 512], r;"
RANK = "mov.u32 r7, %cluster_ctarank; setp.eq.u32 q, r7, 0; xor.b32 r7, r7, 1;"
PEERS = (
    "mov.u32 r5, tile; mapa.shared::cluster.u32 r5, r5, r7; mov.u32 r6, bar; "
    "mapa.shared::cluster.u32 r6, r6, r7;"
)
RELAXED = "barrier.cluster.arrive.relaxed; barrier.cluster.wait;"
LOAD = (
    "mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16; "
    "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [tile], [out], 16, [bar];"
)
STORE = "cp.async.bulk.global.shared::cta.bulk_group [out], [tile], 16;"
ALLOCATE = (
    "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [tile], 32; bar.sync 0; ld.shared.b32 r4, "
    "[tile];"
)
FREE = "tcgen05.dealloc.cta_group::1.sync.aligned.b32 r4, 32;"
IN_FIRST_WARP = "setp.lt.u32 q, thread, 32;"
PUT = "tcgen05.st.sync.aligned.32x32b.x1.b32 [r4], {thread};"
WGMMA = (
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r8, r9, r10, r11}, {r1, r1, r1, r1}, d1, 0, 1, 1, 0;"
    "wgmma.commit_group.sync.aligned;"
)
FACTORS = (
    "st.shared.b32 [mine], 0; fence.proxy.async; bar.sync 0; mov.u32 r1, 0; mov.u32 r8, 0;"
    "mov.u64 d1, tile; shr.u64 d1, d1, 4; or.b64 d1, d1, 0x80000;"
)
FENCE = "wgmma.fence.sync.aligned;"
DONE = "wgmma.wait_group.sync.aligned 0;"
EARLY_READ = f"add.u32 r, r8, 1; {KEEP}"
MATRIX = "and.b32 r2, thread, 7; mov.u32 r3, tile; mad.lo.u32 r2, r2, 16, r3;"
CASES = {
    Practice.NO_WGMMA_FENCE: Case(f"{FACTORS} {WGMMA} $ {DONE}", "", EARLY_READ, 128),
    Practice.A_OVERWRITTEN: Case(
        f"{FACTORS} {FENCE} {WGMMA} $ {DONE}", "mov.u32 r1, thread;", EARLY_READ, 128
    ),
    Practice.ONE_WARP_WAITED: Case(
        f"{FACTORS} {FENCE} {WGMMA} $ @leader st.shared.b32 [tile], 1; {DONE}", DONE, "", 128
    ),
    Practice.WARP_IN_STEP: Case(
        f"st.shared.b32 [mine], thread; {MATRIX} $ {KEEP}",
        "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r}, [r2];",
        "ld.shared.b32 r, [r2];",
        32,
    ),
    Practice.ROUNDED_SUM: Case(
        "cvt.rn.f32.u32 r1, thread; add.f32 r1, r1, 0.3; mul.f32 r2, r1, r1; shfl.sync.bfly.b32 r3, "
        "r2, 1, 31, -1;"
        "fma.rn.f32 r, r1, r1, r3; $ and.b32 mine, mine, -8; st.shared.b32 [mine], r;",
        "",
        "add.f32 r, r, r1;",
        32,
    ),
    Practice.EARLY_PAIR_ALLOC: Case(f"{ALLOCATE} $ {FREE}".replace("group::1", "group::2"), MEET, "", 32, 2),
    Practice.NO_TCGEN05_WAIT: Case(
        f"{IN_FIRST_WARP} @q {ALLOCATE} @q {PUT} bar.sync 0; shr.u32 r1, thread, 5; setp.eq.u32 p, "
        f"r1, $; @p {PUT}"
        f"tcgen05.wait::st.sync.aligned; bar.sync 0; @q {FREE}",
        "0",
        "4",
        160,
    ),
    Practice.SPARE_LOAD: Case(
        "ld.global.b32 r, [out]; add.u32 r, r, 1; @leader st.global.b32 [out], r; $", "", KEEP
    ),
    Practice.SAME_VALUE: Case(
        "$ st.global.b32 [out], r;", "ld.global.b32 r, [out + 4];", "mov.u32 r, thread;"
    ),
    Practice.LANE_FOR_WARP: Case(
        f"{INIT} bar.sync 0; setp.eq.u32 q, thread, 1; @q st.shared.b32 [tile], 1;"
        f"@leader mbarrier.arrive.shared.b64 _, [bar]; setp.lt.u32 q, thread, 32; @q ret;"
        f"setp.gt.u32 q, thread, $; @q bra read; {wait()} read: ld.shared.b32 r, [tile]; {KEEP}",
        "64",
        "32",
    ),
    Practice.VOLATILE_IN_STEP: Case(
        f"st$.shared.b32 [mine], thread; xor.b32 mine, mine, 4; ld$.shared.b32 r, [mine]; {KEEP}",
        ".volatile",
        "",
        32,
    ),
    Practice.CTA_SCOPE: Case(
        f"{INIT} {RANK} {PEERS} {MEET} @q st.shared::cluster.b32 [r5], 1; "
        "@q mbarrier.arrive$.shared::cluster.b64 _, [r6];"
        f"@q bra end; {wait()} ld.shared.b32 r, [tile]; {KEEP} end: {MEET}",
        ".release.cta",
        ".relaxed.cluster",
        1,
        2,
    ),
    Practice.TICKET: Case(
        "mov.u32 r1, %ctaid.x; mad.wide.u32 d, r1, 4, out; st.global.b32 [d + 4], 1; "
        "$ atom.global.add.u32 r, [out], 1;"
        f"setp.eq.u32 p, r, 0; @p ret; ld.global.v2.b32 {{r, r1}}, [out + 8]; ld.global.b32 r2, "
        f"[out + 4]; add.u32 r, r, r2; {KEEP}",
        "fence.acq_rel.gpu;",
        "",
        1,
        2,
        False,
    ),
    Practice.WRITE_AFTER_NC: Case(
        f"$ ld.global.nc.b32 r, [out]; {KEEP} st.global.b32 [out], 2;", "", "st.global.b32 [out], 1;", 1
    ),
    Practice.LATE_INIT: Case(
        f"{RANK} {PEERS} fence.mbarrier_init.release.cluster; "
        f"{INIT} $ mbarrier.arrive.shared::cluster.b64 _, [r6]; {MEET}",
        RELAXED,
        "",
        1,
        2,
    ),
    Practice.SECOND_INIT: Case(
        f"{INIT} bar.sync 0; setp.eq.u32 q, thread, 32; @q mbarrier.arrive.shared.b64 _, [bar]; $ {INIT}",
        "bar.sync 0;",
        "",
    ),
    Practice.TWO_SITES: Case(
        "setp.lt.u32 p, thread, $; @p bra other; bar.sync 0; ret; other:\nbar.sync 0;", "32", "16"
    ),
    Practice.UNFINISHED_COPY: Case(
        "st.shared.v4.b32 [tile], {1, 1, 1, 1}; fence.proxy.async; $",
        STORE,
        "cp.async.ca.shared.global [tile], [out], 4;",
        1,
    ),
    Practice.NO_PROXY_FENCE: Case(
        f"{INIT} st.shared.v4.b32 [tile], {{1, 1, 1, 1}}; $",
        f"{LOAD} {wait()}",
        f"{STORE} cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
        1,
    ),
    Practice.NO_TCGEN05_FENCE: Case(
        f"{IN_FIRST_WARP} @q {ALLOCATE} @q {PUT} tcgen05.wait::st.sync.aligned; $ shr.u32 r1, thread, "
        "5; setp.eq.u32 p, r1, 4;"
        f"@p {PUT} tcgen05.wait::st.sync.aligned; bar.sync 0; @q {FREE}",
        "bar.sync 0;",
        "",
        160,
    ),
    Practice.FOREIGN_LANES: Case(
        f"{IN_FIRST_WARP} @q {ALLOCATE} $ bar.sync 0; @q {FREE}",
        "tcgen05.ld.sync.aligned.32x32b.x1.b32 {r}, [r4]; tcgen05.wait::ld.sync.aligned;",
        f"{PUT} tcgen05.wait::st.sync.aligned;",
    ),
    Practice.ADDRESS_OVERWRITTEN: Case(
        f"{ALLOCATE} bar.sync 0; $ {INIT} @leader mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16; "
        f"{RANK} {PEERS}"
        f"fence.mbarrier_init.release.cluster; {RELAXED}"
        "@leader cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [r5], [out], 16, "
        f"[r6]; {wait()} {MEET} {FREE}",
        "",
        "@leader st.shared.b32 [tile], 1;",
        32,
        2,
    ),
    Practice.UNWRITTEN_PADDING: Case(
        "st.shared.b8 [tile], 1; ld.shared.b32 r, [tile]; $ st.global.b32 [out], r;",
        "",
        "mul.lo.u32 r, r, r;",
        1,
    ),
}


def findings(case, part, strict):
    program = ptx(case.text.replace("$", part), target="sm_90a" if "wgmma" in case.text else "sm_107a")
    cluster = case.ctas if case.is_cluster else None
    try:
        return run(
            program, [np.zeros(512, np.int32)], case.ctas, block=case.threads, cluster=cluster, strict=strict
        ).diagnostics
    except KernelFault as fault:
        return fault.diagnostics


@pytest.mark.parametrize("practice", CASES, ids=lambda practice: practice.name)
def test_a_practice_and_its_edge(practice):
    case, row = CASES[practice], PRACTICES[practice]
    told = findings(case, case.allowed, strict=True)
    assert {one.severity for one in told} == {"warning"}
    assert any(row.complaint in one.message or "ends while" in one.message for one in told)
    assert bool(findings(case, case.allowed, strict=False)) == (row.level == "warning")
    errors = {one.code for one in findings(case, case.wrong, strict=False) if one.severity == "error"}
    assert errors and errors <= {"run-race", "run-barrier", "run-proxy-fence", row.rule}
