"""Small kernels in PTX for the emulator's tests."""

import re

import numpy as np
import pytest
from support import ROOT

from nvptx_isel.emulator import KernelFault, TensorMap, run

WAIT = "again: mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra again;"
MEET = "barrier.cluster.arrive; barrier.cluster.wait;"


def ptx(*lines, pointers="out", shared=1024, target="sm_107a", head=""):
    """Each pointer is in a register of its name. `lines` start on line 11."""
    names = pointers.split()
    parameters = ", ".join(f".param .b64 {name}_" for name in names)
    loads = " ".join(f".reg .b64 {name}; ld.param.b64 {name}, [{name}_];" for name in names)
    body = "".join(f"{line}\n" for line in lines)
    return f""".version 9.4
.target {target}
.address_size 64
.shared .align 1024 .b8 tile[{shared}]; .shared .align 8 .b64 bar; {head}
.entry k({parameters}) {{
.reg .pred p, q, leader; .reg .b16 h, h<8>; .reg .b32 r, r<16>, thread, mine; .reg .b64 d, d<4>;
{loads}
mov.u32 thread, %tid.x; setp.eq.u32 leader, thread, 0;
mov.u32 mine, tile; mad.lo.u32 mine, thread, 4, mine;

{body}}}
"""


def fault_of(*args, **keywords):
    with pytest.raises(KernelFault) as caught:
        run(*args, **keywords)
    return caught.value.diagnostics[-1]


def manual_examples():
    """For each code, the broken and the mended lines."""
    page = (ROOT / "docs" / "checks.md").read_text("utf-8")
    found = re.findall(r"^### `([\w-]+)`.*?```diff\n(.*?)```", page, re.M | re.S)
    return {
        code: [[line[1:] for line in diff.splitlines() if line[0] != other] for other in "+-"]
        for code, diff in found
    }


def run_example(lines, **keywords):
    start = "mad.wide.u32 out, thread, 4, out; @leader mbarrier.init.shared.b64 [bar], 1; bar.sync 0;"
    args = [np.zeros(64, np.int32), TensorMap(np.ones((16, 32), np.float32), (8, 32))]
    return run(ptx(start, *lines, pointers="out map"), args, block=64, max_instructions=2000, **keywords)


def loaded(copy, tensor_map, size, *, room=None, ctas=1, others=(), is_paired=False):
    """The shared memory of each CTA after the first has run `copy`, and whether the copy reported.

    `other0` and so on are the other arguments. In a pair, only the first CTA expects bytes.
    """
    room = room or size
    lines = [
        f"st.bulk.shared::cta [tile], {room}, 0; mbarrier.init.layout::v1.shared.b64 [bar], 1;",
        "mov.u32 r, %cluster_ctarank; setp.ne.u32 p, r, 0;",
        f"{'@!p ' * is_paired}mbarrier.arrive.expect_tx.shared.b64 _, [bar], {size}; {MEET} @p bra again;",
        copy,
        "again: mbarrier.try_wait.parity.phase_type::primary.shared.b64 p|q, [bar], 0; @!p bra again;",
        "mov.u32 r, %cluster_ctarank; mad.wide.u32 reports, r, 1, reports; @q st.global.b8 [reports], 1;",
        f"mad.wide.u32 out, r, {room}, out; fence.proxy.async;",
        f"cp.async.bulk.global.shared::cta.bulk_group [out], [tile], {room};",
        f"cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; {MEET}",
    ]
    out, reports = np.zeros((ctas, room), np.uint8), np.zeros(ctas, bool)
    pointers = " ".join(["out reports map", *(f"other{n}" for n in range(len(others)))])
    program = ptx(*lines, pointers=pointers, shared=room)
    run(program, [out, reports, tensor_map, *others], ctas, cluster=ctas)
    return out, reports


def stored(copy, tensor_map, data, others=()):
    """Run `copy` when `tile` holds some bytes."""
    lines = [
        f"mbarrier.init.shared.b64 [bar], 1; mbarrier.arrive.expect_tx.shared.b64 _, [bar], {data.nbytes};",
        "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes",
        f"  [tile], [data], {data.nbytes}, [bar];",
        WAIT,
        copy,
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
    ]
    pointers = " ".join(["data map", *(f"other{n}" for n in range(len(others)))])
    run(ptx(*lines, pointers=pointers, shared=data.nbytes), [np.ascontiguousarray(data), tensor_map, *others])
