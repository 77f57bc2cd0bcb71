"""The two products, broken as an author might break them. Each ends in a refusal, a fault or a mismatch."""

import runpy

import pytest
from support import EXAMPLES

from nvptx_isel import CompileError
from nvptx_isel.emulator import KernelFault

BOTH = [
    ("2 * (M * K + ", "4 * (M * K + "),
    ("2 * (M * K + ", "1 * (M * K + "),
    ("2 * (M * K + ", "2 * (0 + "),
    ("ring.acquire(step.index,", "ring.acquire(0,"),
    ("ring.acquire(step.index,", "ring.acquire(b.add(step.index, I32(STAGES)),"),
    ("ring.wait(step.index)", "ring.stage(step.index)"),
    ("ring.wait(step.index)", "ring.wait(b.urem(step.index, I32(STAGES)))"),
    ("ring.wait(step.index)", "ring.wait(b.add(step.index, I32(1)))"),
    ("ring.initialise()", "pass"),
    ('"ring", STAGES,', '"ring", STAGES + 1,'),
    ("stage.full, a_map", "stage.empty, a_map"),
    ("copies.load(b.gep(a_tiles, [I32(0), stage.index])", "copies.load(b.gep(a_tiles, [I32(0), I32(0)])"),
    ("a_map, [k, top]", "a_map, [top, k]"),
    ("a_map, [k, top]", "a_map, [step.index, top]"),
    ("a_map, [k, top]", "a_map, [k, top, 0]"),
    ("a_map, [k, top]", "b_map, [k, top]"),
    ("(M, K), swizzle=128", "(M, K), swizzle=0"),
    ("(M, K), swizzle=128", "(M, K), swizzle=64"),
    ("(M, K), swizzle=128", "(M // 2, K), swizzle=128"),
    ("nv.Tile(b.gep(b_tiles, [I32(0), stage.index])", "nv.Tile(b.gep(b_tiles, [I32(0), I32(0)])"),
    ('stage.index]), "f16", (', 'stage.index]), "bf16", ('),
    ("STAGES, align=1024", "STAGES, align=128"),
    ("shared=STAGES * M * K * 2", "shared=STAGES * M * K"),
    ('b.icmp_signed("<", row, rows)', 'b.icmp_signed("<=", row, rows)'),
    ('b.icmp_signed("<", column, columns)', 'b.icmp_signed("<", column, rows)'),
    ("b.mul(row, columns)", "b.mul(row, I32(N))"),
    ("-(-depth // K)", "depth // K"),
    ("nv.elected(b), nv.loop(b, steps)", "nv.loop(b, steps)"),
]
HOPPER = [
    ("consumers=8", "consumers=2"),
    ("consumers=8", "consumers=256"),
    ("            cores.commit()\n", ""),
    ("pending=1", "pending=2"),
    ("sums = cores.wait(step.values)", "sums = step.values"),
    ("ring.release(b.sub(step.index, I32(1)))", "ring.release(step.index)"),
    ("ring.release(b.sub(step.index, I32(1)))", "pass"),
    ("I32(0))), nv.elected(b):", "I32(0))):"),
    ('    nv.call_intrinsic(b, "barrier.cta.sync.aligned.all", 0)\n', ""),
    (", transposed=True", ""),
    ("(64, K))", "(64, K), swizzle=64)"),
    ("(64, K))", "(M, K))"),
    ("b.mul(first_row, I32(K))", "first_row"),
    ("a_tile, b_tile)", "a_tile, b_tile, accumulate=False)"),
    ("threads=288", "threads=256"),
]
BLACKWELL = [
    ("consumers=2", "consumers=1"),
    ("consumers=2", "consumers=4"),
    ("(0b11)", "(0b01)"),
    ("(0b11)", "(0b111)"),
    ("stage.empty, multicast_mask=both", "stage.empty"),
    ("half)], multicast_mask=both", "half)]"),
    ("b.mul(half, I32(K))", "I32(0)"),
    ("        cores.commit(done)\n", ""),
    ("nv.wait_barrier(b, done, 0)", "nv.wait_barrier(b, done, 1)"),
    ("        nv.wait_barrier(b, done, 0)\n", ""),
    ('"mbarrier.init", done, 1', '"mbarrier.init", done, 128'),
    ('b.icmp_signed(">", step.index, I32(0))', "True"),
    ('b.icmp_signed(">", step.index, I32(0))', "False"),
    ("cores.allocate(slot, N)", "cores.allocate(slot, N // 2)"),
    ("cores.release(sums, N)", "pass"),
    ("    meet()\n", ""),
    ("    meet()  # No", "    # No"),
    ('"<", warp, I32(4)', '"<", warp, I32(5)'),
    ('"f16", (N, K))', '"f16", (N, K), transposed=True)'),
]
CASES = [("hopper", *change) for change in BOTH + HOPPER] + [
    ("blackwell", *change) for change in BOTH + BLACKWELL
]


def outcome(path, *args):
    try:
        runpy.run_path(str(path))["check"](*args)
    except (CompileError, KernelFault) as error:
        found = next(one for one in error.diagnostics if one.severity == "error")
        line = path.read_text().splitlines()[found.source_line - 1].strip() if found.source_line else ""
        return f"{found.code}: {line or found.message}"
    except AssertionError:
        return "a mismatch"
    return None


@pytest.mark.parametrize(
    ("example", "old", "new"), CASES, ids=[f"{case[0]}-{n}" for n, case in enumerate(CASES)]
)
def test_a_mistake_is_caught(example, old, new, tmp_path, snapshot):
    source, path = (EXAMPLES / f"{example}_product.py").read_text(), tmp_path / "broken.py"
    assert old in source
    path.write_text(source.replace(old, new, 1))
    found = outcome(path, *["sm_100a"] * (example == "blackwell"))
    assert found
    assert f"{old.strip()} -> {new.strip()}\n{found}" == snapshot
