"""The rules on phases, registers and bounds.

Each kernel is quiet as it is mended, and reported as it is broken.
"""

from typing import NamedTuple

import numpy as np
import pytest
from launching import MEET, fault_of, ptx

from nvptx_isel.emulator import run


class Rule(NamedTuple):
    text: str
    """`$` stands for `mended` or `broken`."""
    mended: str
    broken: str
    code: str
    words: str
    threads: int = 64
    ctas: int = 1


def wait(label, parity=0):
    return f"{label}: mbarrier.try_wait.parity.shared.b64 p, [bar], {parity}; @!p bra {label};"


ARRIVE = "mbarrier.arrive.shared.b64 _, [bar];"
START = "@leader mbarrier.init.shared.b64 [bar], 1; bar.sync 0; setp.lt.u32 q, thread, 32;"
KEEP = "mad.wide.u32 d, thread, 4, out; st.global.b32 [d], r;"
HEAP = """.extern .func (.param .b64 a) malloc(.param .b64 b); .extern .func free(.param .b64 a);"""
MALLOC = "{ .param .b64 a, b; st.param.b64 [b], 8; call (a), malloc, (b); ld.param.b64 d1, [a]; }"
FREE = "{ .param .b64 a; st.param.b64 [a], d1; call free, (a); }"
RULES = {
    "a missed parity": Rule(
        f"{START} @leader {ARRIVE} bar.sync 0; @!q bra on; {wait('one')} on: $ setp.eq.u32 p, thread, "
        f"32; @p {ARRIVE}",
        "bar.sync 0;",
        "",
        "run-race",
        "may miss its own",
    ),
    "an early arrival": Rule(
        f"{START} @leader {ARRIVE} @q ret; $ setp.eq.u32 p, thread, 32; @p {ARRIVE}",
        f"{wait('one')} bar.warp.sync -1;",
        "",
        "run-race",
        "may count for that one",
    ),
    "a named barrier's generations": Rule(
        "shr.u32 r, thread, 6; setp.eq.u32 p, r, 0; @p bar.sync 1, 64; $ @!p bar.sync 1, 64;",
        "bar.sync 0;",
        "",
        "run-race",
        "generation",
        128,
    ),
    "the lanes of a warp barrier": Rule(
        "setp.eq.u32 q, thread, 2; @q st.shared.b32 [tile], 1; shl.b32 r1, 1, thread; and.b32 r1, "
        f"r1, $; setp.ne.u32 p, r1, 0; @p bar.warp.sync $; @!leader ret; ld.shared.b32 r, [tile]; {KEEP}",
        "7",
        "3",
        "run-race",
        "bar.warp.sync",
        32,
    ),
    "a pair's tensor memory": Rule(
        "tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [tile], 32; ld.shared.b32 r, "
        "[tile]; $ tcgen05.dealloc.cta_group::2.sync.aligned.b32 r, 32;",
        MEET,
        "",
        "run-race",
        "peer's allocation",
        32,
        2,
    ),
    "a local array": Rule(
        ".local .b32 a[2], b[2]; mov.u64 d, a; selp.b64 d1, $, 0, leader; add.u64 d, d, d1; "
        "st.local.b32 [d], 1;",
        "4",
        "8",
        "run-bounds",
        "past the end",
        1,
    ),
    "a quotient by zero": Rule(
        f"add.u32 r, thread, $; div.u32 r, 9, r; {KEEP}", "1", "0", "run-uninitialised", "never written"
    ),
    "a shuffle from an absent lane": Rule(
        f"shfl.sync.idx.b32 r, thread, $, 31, 15; {KEEP}", "3", "4", "run-uninitialised", "never written", 4
    ),
    "a minimum with an unwritten value": Rule(
        f"ld.shared.b32 r, [tile]; $ {KEEP}",
        "and.b32 r, r, 0;",
        "min.u32 r, r, 1;",
        "run-uninitialised",
        "never written",
    ),
    "the heap's bounds": Rule(
        f"{MALLOC} st.b32 [d1 + $], 1; {FREE}", "4", "8", "run-bounds", "past the end", 1
    ),
    "the heap after free": Rule(f"{MALLOC} $ st.b32 [d1], 1;", "", FREE, "run-bounds", "free", 1),
}


@pytest.mark.parametrize("name", RULES)
def test_a_rule(name):
    rule = RULES[name]
    shape = {"grid": rule.ctas, "cluster": rule.ctas, "block": rule.threads}
    mended, broken = (ptx(rule.text.replace("$", part), head=HEAP) for part in (rule.mended, rule.broken))
    assert run(mended, [np.zeros(128, np.int32)], **shape).diagnostics == ()
    found = fault_of(broken, [np.zeros(128, np.int32)], **shape)
    assert (found.code, rule.words in str(found)) == (rule.code, True), found


def test_registers_are_taken_only_from_the_pool():
    def program(kept):
        lines = (
            f"setp.lt.u32 p, thread, 128; @p setmaxnreg.dec.sync.aligned.u32 {kept}; "
            "@!p setmaxnreg.inc.sync.aligned.u32 160; bar.sync 0;"
        )
        return ptx(lines).replace("out_) {", "out_) .maxnreg 128 {")

    assert run(program(96), [None], block=256).diagnostics == ()
    assert fault_of(program(104), [None], block=256).code == "run-deadlock"


def test_registers_as_parameters_and_lanes_that_meet_at_two_shuffles():
    head = ".func (.reg .b32 y) twice(.reg .b32 x) { add.u32 y, x, x; ret; }"
    lines = [
        "call (r1), twice, (thread); setp.lt.u32 p, thread, 16; @p bra low;",
        "shfl.sync.bfly.b32 r, r1, 16, 31, -1; bra end;",
        "low: shfl.sync.bfly.b32 r, r1, 16, 31, -1;",
        f"end: {KEEP}",
    ]
    out = np.zeros(32, np.int32)
    run(ptx(*lines, head=head), [out], block=32)
    assert out.tolist() == [2 * (lane ^ 16) for lane in range(32)]


@pytest.mark.parametrize(("metadata", "rows"), [(0x4, (0, 1)), (0xD, (1, 3)), (0x8, (0, 2))])
def test_sparse_metadata_chooses_the_rows_of_b(metadata, rows):
    """A is all ones, and row k of B is all 2 ** (k % 4)."""
    lines = [
        "and.b32 r, thread, 1; setp.eq.u32 p, r, 0; selp.b32 r1, 0x40003c00, 0x48004400, p; mov.b32 r3, 0;",
        f"mov.b32 r2, 0x3c003c00; mov.b32 r4, {metadata * 0x11111111};",
        "mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
        "  {r, r5, r6, r7}, {r2, r2}, {r1, r1}, {r3, r3, r3, r3}, r4, 0;",
        KEEP,
    ]
    out = np.zeros(32, np.float32)
    run(ptx(*lines), [out], block=32)
    assert (out == 4 * sum(2**row for row in rows)).all()
    assert (
        fault_of(ptx(*lines).replace(str(metadata * 0x11111111), "0"), [out], block=32).code == "run-bounds"
    )
