"""--explain, --list, --describe and --targets, as text, as JSON and as objects."""

import json
from dataclasses import asdict

import pytest
from sketches import module
from support import RUBIN, TENSOR, kernel, load, run

from nvptx_isel import UsageError, describe_intrinsic, explain_ir, list_intrinsics, list_targets, supports

LEGACY = kernel(
    "call void @T.g2s.tile.1d(p3 @tile, p3 @bar, ptr %map, i32 %x, i16 %h, i64 7, i1 1, i1 0)",
    "call void @T.reduce.max.tile.1d(p3 @tile, ptr %map, i32 0, i64 0, i1 0)",
)


@pytest.mark.parametrize(
    "flags", ["--explain -mcpu=sm_90a", "--list *reduce*5d", "--describe g2s.im2col.w.3d.i32", "--targets"]
)
def test_text(flags, snapshot):
    result = run(*flags.split(), "-Wno-sync", stdin=LEGACY)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == snapshot


@pytest.mark.parametrize(
    "flags",
    [
        ["--list"],
        ["--describe", "prefetch.evict.priority.tile.override.addr.dim.stride.5d"],
        ["--explain", RUBIN],
    ],
)
def test_everything_fits_80_columns(flags):
    lines = [line for line in run(*flags).stdout.splitlines() if not line.startswith("call ")]  # To paste.
    assert 60 < max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    ("flags", "member", "objects"),
    [
        (["--list", "s2g"], "intrinsics", lambda: list_intrinsics("s2g")),
        (["--describe", "mbarrier.init"], "descriptions", lambda: describe_intrinsic("mbarrier.init")),
        (["--targets"], "targets", list_targets),
        (["--explain", RUBIN, "-mcpu=sm_107a"], "explanations", lambda: [explain_ir(RUBIN, "sm_107a")]),
    ],
)
def test_json_has_the_librarys_objects(flags, member, objects):
    document = json.loads(run(*flags, "--format=json").stdout)
    assert document["version"] == 1
    assert document[member]
    assert document[member] == json.loads(json.dumps([asdict(one) for one in objects()]))


def test_json_spells_a_vector_type_as_the_ir_does():
    document = json.loads(run("--describe", "llvm.nvvm.tcgen05.st.32x32b.x4", "--format=json").stdout)
    assert document["descriptions"][0]["intrinsic"]["parameters"][1]["type"] == "<4 x i32>"


def test_the_text_about_asm_barriers_workarounds_and_launches(snapshot):
    sketch = [
        "@leader mbarrier.init.shared.b64 [bar], 1;",
        "bar.sync 0;",
        "@leader mbarrier.arrive.expect_tx.shared.b64 _, [bar], 1024;",
        "@leader cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [tile], [data], 1024, [bar];",
        "mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra again;",
        "%old = atomicrmw add ptr %map, i32 1 acquire",
    ]
    result = run("--explain", "-mcpu=sm_90a", stdin=module(sketch))
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == snapshot


def test_a_refusal_is_explained_on_standard_error():
    result = run("--explain", "-mcpu=sm_90a", stdin=kernel(load(cta_group=1)))
    assert (result.returncode, result.stdout) == (1, "")
    assert "sm_90a lacks it" in result.stderr
    assert "[target-feature]" in result.stderr


def test_a_module_needs_what_all_its_calls_need():
    source = kernel(load(cta_group=1), "call void @llvm.nvvm.mbarrier.init.p3(p3 @bar, i32 1, i32 1)")
    targets = explain_ir(source).targets
    assert (targets["sm_100a"], targets["sm_107f"]) == ("9.3", "9.4")
    assert not {"sm_90a", "sm_100", "sm_120a"} & set(targets)


def test_asking_whether_a_target_has_a_form():
    name = f"{TENSOR}.g2s.tile.2d.i16"
    assert supports(name, "sm_90").ptx_version == "8.0"
    assert not supports(name, "sm_90", ptx=78)
    answer = supports(name, "sm_100", {"cta_group": 2})
    assert (bool(answer), [need.feature for need in answer.missing]) == (False, ["blackwell"])
    assert answer.targets["sm_100f"] == "8.8"
    for wrong in {"cta_group": 3}, {"cta": 1}:
        with pytest.raises(UsageError, match="cta_group"):
            supports(name, "sm_100", wrong)
