"""Launches that share a device, and the switches of reports."""

import numpy as np
import pytest
from launching import fault_of, ptx

from nvptx_isel import UsageError
from nvptx_isel.emulator import Device, KernelFault, run

STORE = ptx("griddepcontrol.launch_dependents;", "st.global.b32 [out], 1;")
COPY = "ld.global.b32 r, [given]; st.global.b32 [out], r;"


def word():
    return np.zeros(1, np.int32)


def test_a_variable_keeps_its_value_and_is_an_array():
    module = Device().load(ptx("red.global.add.u32 [total], 2;", head=".global .u32 total = 5;"))
    module.launch([None])
    module.variable("total", np.uint32)[0] *= 10
    module.launch([None], block=3)
    assert module.variable("total", np.uint32).tolist() == [76]


def test_a_pointer_that_one_launch_stores_serves_the_next():
    device, target, note = Device(), word(), np.zeros(1, np.uint64)
    device.load(ptx("st.global.b64 [note], out;", pointers="out note")).launch([target, note])
    device.load(ptx("ld.global.b64 d, [note]; st.global.b32 [d], 7;", pointers="note")).launch([note])
    assert target[0] == 7


def test_a_dependent_launch_is_ordered_only_by_its_wait():
    def both(*lines):
        device, data = Device(), word()
        device.load(STORE).launch([data])
        return device.load(ptx(*lines, pointers="given out")).launch([data, word()], dependent=True)

    assert both("griddepcontrol.wait;", COPY).diagnostics == ()
    with pytest.raises(KernelFault, match=r"griddepcontrol\.wait"):
        both(COPY, "griddepcontrol.wait;")


def test_a_cooperative_launch_must_be_resident():
    with pytest.raises(UsageError, match="resident all at once"):
        Device().load(STORE).launch([word()], 100_000, cooperative=True)


def test_each_race_is_reported_and_one_line_can_be_let_off():
    program = ptx("st.global.b32 [out], thread;", "st.global.b32 [out + 4], thread;")
    with pytest.raises(KernelFault) as caught:
        run(program, [np.zeros(2, np.int32)], block=2)
    assert [one.line for one in caught.value.diagnostics] == [11, 12]
    assert fault_of(program, [np.zeros(2, np.int32)], block=2, ignore=["run-race:12"]).line == 11


def test_a_write_is_compared_with_every_earlier_read():
    """Forty warps read, and all but one of them then tell the writer."""
    lines = [
        "mov.u32 r2, %ctaid.x; setp.eq.u32 p, r2, 40; @p bra write;",
        "ld.global.b32 r, [given]; mad.wide.u32 d, r2, 4, out; st.global.b32 [d], r; setp.eq.u32 p, "
        "r2, SILENT;",
        "@p red.relaxed.gpu.global.add.u32 [given + 4], 1; "
        "@!p red.release.gpu.global.add.u32 [given + 4], 1; ret;",
        "write: ld.acquire.gpu.global.b32 r, [given + 4]; setp.ne.u32 p, r, 40; @p bra write;",
        "st.global.b32 [given], 1;",
    ]
    program = ptx(*lines, pointers="given out")
    run(program.replace("SILENT", "99"), [np.zeros(2, np.int32), np.zeros(40, np.int32)], 41)
    for silent in "0", "17", "39":
        found = fault_of(
            program.replace("SILENT", silent), [np.zeros(2, np.int32), np.zeros(40, np.int32)], 41
        )
        assert f"in CTA {silent}," in found.notes[0]
