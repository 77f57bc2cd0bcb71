"""Each code on the manual's examples, where a report points, and the switches of the checks."""

import json
import pickle

import numpy as np
import pytest
from launching import fault_of, manual_examples, ptx, run_example

from nvptx_isel import UsageError, compile_ir
from nvptx_isel.emulator import KernelFault

EXAMPLES = manual_examples()
STRAY = """define ptx_kernel void @k(ptr %out) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  call void @put(ptr %out, i32 %thread)
  ret void
}
define internal void @put(ptr %out, i32 %i) noinline {
  %at = getelementptr i32, ptr %out, i32 %i
  store i32 %i, ptr %at
  ret void
}
"""


def findings(lines, **keywords):
    try:
        return run_example(lines, **keywords).diagnostics
    except KernelFault as fault:
        return fault.diagnostics


@pytest.mark.parametrize("code", EXAMPLES)
def test_the_broken_kernel_gets_its_report_under_any_seed_and_the_mended_one_none(code, snapshot):
    broken, mended = EXAMPLES[code]
    for seed in range(3):
        assert [one.code for one in findings(broken, seed=seed, strict=True)] == [code]
        assert findings(mended, seed=seed, strict=True) == ()
    assert str(findings(broken, strict=True)[0]) == snapshot


@pytest.mark.parametrize("code", ["run-race", "run-proxy-fence", "run-uninitialised"])
def test_a_check_is_turned_off_by_its_code_or_its_group_and_by_no_other(code):
    broken = EXAMPLES[code][0]
    assert code not in [one.code for one in findings(broken, ignore=[code])]
    assert findings(broken, ignore="run") == ()
    others = {"run-race", "run-proxy-fence", "run-uninitialised"} - {code}
    assert [one.code for one in findings(broken, ignore=others)] == [code]


def test_strict_warnings_are_off_by_default():
    assert findings(EXAMPLES["run-strict"][0]) == ()


def test_a_run_cannot_do_without_bounds():
    with pytest.raises(UsageError, match="cannot go on after run-bounds"):
        run_example([], ignore=["run-bounds"])


@pytest.mark.parametrize("opt", [0, 2])
def test_a_report_points_at_the_line_of_the_ir(opt):
    result = compile_ir(STRAY, "sm_90a", opt=opt, filename="stray.ll")
    found = fault_of(result, [np.zeros(4, np.int32)], block=5)
    assert (found.code, found.file, found.line) == ("run-bounds", "stray.ll", 8)
    assert ".loc" not in result.ptx
    assert fault_of(pickle.loads(pickle.dumps(result)), [np.zeros(4, np.int32)], block=5).file == "<ptx>"


@pytest.mark.parametrize(
    "uses",
    [
        "%bits = bitcast double %v to i64 %r = add i64 %bits, 1 store i64 %r, ptr %out",
        "%r = frem double %v, 7.0 store double %r, ptr %out",
    ],
)
def test_a_load_keeps_its_line_when_its_use_is_folded_in(uses):
    source = f"""define ptx_kernel void @k(ptr %given, ptr %out) {{
      %v = load double, ptr %given
      {uses}
      ret void
    }}"""
    found = fault_of(compile_ir(source, "sm_90a"), [np.zeros(1, np.int32), np.zeros(2, np.int32)])
    assert (found.code, found.line) == ("run-bounds", 2)


def test_a_report_shows_the_source_that_a_line_table_names(tmp_path):
    source = tmp_path / "kernel.py"
    source.write_bytes(b"\xef\xbb\xbfdef kernel():\r\n    stop()")
    found = fault_of(ptx(".loc 1 2 5", "trap;") + f'.file 1 "{source}"\n', [None])
    assert (found.source_file, found.source_line, found.excerpt) == (str(source), 2, "    stop()")
    source.unlink()
    assert fault_of(ptx(".loc 1 2 5", "trap;") + f'.file 1 "{source}"\n', [None]).excerpt is None


@pytest.mark.parametrize("version", [0, 1])
def test_a_timeline_is_written_after_a_fault_too(version, tmp_path):
    findings(EXAMPLES["run-deadlock"][version], timeline=tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {"copy", "wait", "arrival"} <= {event.get("cat") for event in events if event["ph"] == "X"}
    assert {"s", "f"} <= {event["ph"] for event in events}
    assert any(event.get("args", {}).get("detail") == "never ended" for event in events) == (version == 0)
