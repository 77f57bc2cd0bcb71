"""Each rule where it must warn, and where it must stay quiet. The manual's pairs are in test_docs.py."""

import pytest
from sketches import FIRST_LINE, module, warnings
from support import diagnose

from nvptx_isel import explain_ir

INIT = "@leader mbarrier.init.shared.b64 [bar], 1;"
MEET = "bar.sync 0;"
EXPECT = "@leader mbarrier.arrive.expect_tx.shared.b64 _, [bar], 1024;"
ARRIVE = "@leader mbarrier.arrive.shared.b64 _, [bar];"
LOAD = "@leader cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [tile], [data], 1024, [bar];"
TENSOR = (
    "@leader cp.async.bulk.tensor.1d.shared::cta.global.mbarrier::complete_tx::bytes [tile], [map, "
    "{x}], [bar];"
)
WAIT = "mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra again;"
READ, WRITE = "ld.shared.b32 r, [mine];", "st.shared.b32 [mine], x;"
FENCE = "fence.proxy.async;"
STORE = "@leader cp.async.bulk.global.shared::cta.bulk_group [data], [tile], 1024;"
COMMIT, DRAIN = "cp.async.bulk.commit_group;", "cp.async.bulk.wait_group.read 0;"
LAGGING = DRAIN.replace("0", "1")
START, FINISH = [INIT, MEET], [STORE, COMMIT, DRAIN]
CHANGE = "tensormap.replace.tile.rank.b1024.b32 [map], 1;"
RELEASE, ACQUIRE = (
    "fence.proxy.tensormap::generic.release.gpu;",
    "fence.proxy.tensormap::generic.acquire.gpu [map], 128;",
)
USE = "cp.async.bulk.prefetch.tensor.1d.L2.global [map, {x}];"


def at(address, line):
    return line.replace("[bar]", f"[{address}]")


def counting(count):
    return INIT.replace("1;", f"{count};")


def marked(line):
    """The line on which the warning is wanted."""
    return f"{line} "


FAULTS = {
    "another offset is another barrier": (
        "sync-uninitialised",
        [at("bar+8", INIT), MEET, marked(EXPECT), LOAD, WAIT],
    ),
    "an init that never runs": (
        "sync-uninitialised",
        [INIT.replace("leader", "never"), MEET, marked(ARRIVE), WAIT],
    ),
    "an init in a dead branch": (
        "sync-uninitialised",
        ["%no = icmp eq i32 1, 2", "if no {", INIT, "}", marked(ARRIVE)],
    ),
    "a ring": (
        "sync-uninitialised",
        [marked(ARRIVE), at("bar+8", ARRIVE), "loop {", at("ring", ARRIVE), "}"],
    ),
    "meeting before the init": ("sync-init-race", [MEET, INIT, ARRIVE, marked(WAIT), MEET]),
    "meeting of a warp": ("sync-init-race", [INIT, "bar.warp.sync -1;", ARRIVE, marked(WAIT)]),
    "init in a branch": ("sync-init-race", ["if leader {", INIT[8:], ARRIVE, "}", marked(WAIT)]),
    "init under a local predicate": (
        "sync-init-race",
        [f"setp.eq.u32 p, x, 0; @p {INIT[8:]}", ARRIVE, marked(WAIT)],
    ),
    "bytes are no arrival": (
        "sync-no-arrival",
        [*START, EXPECT.replace("arrive.", "").replace("_, ", ""), LOAD, marked(WAIT)],
    ),
    "one arrival short": (
        "sync-no-arrival",
        [counting(97), MEET, ARRIVE.replace("leader", "consumer"), marked(WAIT)],
    ),
    "a plain arrival": ("sync-no-expect", [*START, ARRIVE, marked(TENSOR), WAIT]),
    "too few bytes": (
        "sync-byte-count",
        [*START, marked(EXPECT), LOAD, LOAD.replace("tile", "tile+1024"), WAIT],
    ),
    "more than the tile holds": (
        "sync-byte-count",
        [*START, marked(EXPECT.replace("1024", "2064")), TENSOR, WAIT],
    ),
    "more than the rest of the tile holds": (
        "sync-byte-count",
        [*START, marked(EXPECT), TENSOR.replace("[tile]", "[tile+1536]"), WAIT],
    ),
    "a test that nobody reads": ("sync-no-wait", [*START, EXPECT, marked(LOAD), WAIT.partition(" @!p")[0]]),
    "a read before the wait": ("sync-no-wait", [*START, EXPECT, LOAD, marked(READ), WAIT]),
    "a store before the wait": ("sync-no-wait", [*START, EXPECT, LOAD, marked(STORE), COMMIT, DRAIN, WAIT]),
    "a constant parity": ("sync-parity", [*START, "loop {", EXPECT, LOAD, marked(WAIT), MEET, "}"]),
    "two trips": ("sync-parity", [*START, "loop {", "if leader {", ARRIVE[8:], "}", marked(WAIT), "} 2"]),
    "a fence for global memory": (
        "sync-proxy-fence",
        [WRITE, "fence.proxy.async.global;", MEET, marked(STORE), COMMIT, DRAIN],
    ),
    "a fence after the copy": ("sync-proxy-fence", [WRITE, MEET, marked(STORE), FENCE, COMMIT, DRAIN]),
    "a store of IR": (
        "sync-proxy-fence",
        ["store i32 0, ptr addrspace(3) %mine", marked(STORE), STORE, COMMIT, DRAIN],
    ),
    "a memset": (
        "sync-proxy-fence",
        [
            "call void @llvm.memset.p3.i32(ptr addrspace(3) @tile, i8 0, i32 64, i1 0)",
            marked(STORE),
            COMMIT,
            DRAIN,
        ],
    ),
    "a write on the first trip": (
        "sync-proxy-fence",
        ["loop {", "st.shared.b32 [stage], x;", "}", marked(STORE), COMMIT, DRAIN],
    ),
    "a write in another role": (
        "sync-proxy-fence",
        ["if consumer {", WRITE, "} else {", marked(STORE), COMMIT, DRAIN, "}"],
    ),
    "a write between two loops": (
        "sync-proxy-fence",
        ["loop {", FENCE, "}", WRITE, "if sometimes {", marked(STORE), "}", COMMIT, DRAIN],
    ),
    "a wait inside an invariant branch": (
        "sync-parity",
        [*START, "loop {", "if sometimes {", ARRIVE, marked(WAIT), "}", "}"],
    ),
    "a commit before the store": ("sync-no-commit", [COMMIT, marked(STORE), STORE, DRAIN]),
    "a wait that leaves it pending": ("sync-pending-store", [marked(STORE), COMMIT, LAGGING]),
    "a wait before the commit": ("sync-pending-store", [marked(STORE), DRAIN, COMMIT]),
    "a write before the wait": ("sync-pending-store", [STORE, COMMIT, marked(WRITE), DRAIN]),
    "a write on the next trip": (
        "sync-pending-store",
        ["loop {", marked(WRITE), FENCE, STORE, COMMIT, LAGGING, "}", DRAIN],
    ),
    "no release": ("sync-tensormap-fence", [CHANGE, ACQUIRE, marked(USE), USE]),
    "an acquire of another map": (
        "sync-tensormap-fence",
        [CHANGE, RELEASE, ACQUIRE.replace("[map]", "[map+128]"), marked(USE)],
    ),
    "an ordinary write": (
        "sync-tensormap-fence",
        ["%field = getelementptr i8, ptr %map, i32 64", "store i32 0, ptr %field", marked(USE)],
    ),
    "an offset and a size": ("buffer-overrun", [marked(STORE.replace("tile", "tile+1040")), COMMIT, DRAIN]),
    "a count of zero": ("barrier-range", [marked(counting(0))]),
    "a count too large": ("barrier-range", [marked(counting(1 << 20))]),
    "a parity of two": ("barrier-range", [*START, ARRIVE, marked(WAIT.replace("0;", "2;"))]),
}

QUIET = {
    "the whole protocol": [*START, EXPECT, LOAD, WAIT, READ, WRITE, FENCE, MEET, *FINISH],
    "an init of unknown address": [at("anywhere", INIT), MEET, ARRIVE, WAIT],
    "an init with an index": ["loop {", at("ring", INIT), "}", MEET, at("bar+8", ARRIVE)],
    "a guarded use": [INIT, ARRIVE, "if sometimes {", WAIT, "}"],
    "an init by every thread": [INIT[8:], ARRIVE, WAIT],
    "a meeting on an earlier barrier": [
        at("other", INIT),
        MEET,
        INIT,
        at("other", ARRIVE),
        at("other", WAIT),
        ARRIVE,
        WAIT,
    ],
    "a wait for parity 1": [*START, WAIT.replace("0;", "1;")],
    "just enough arrivals": [counting(96), MEET, ARRIVE.replace("leader", "consumer"), WAIT],
    "arrivals with a count": [counting(5), MEET, ARRIVE.replace("];", "], 5;"), WAIT],
    "arrivals in a loop": [counting(9), MEET, "loop {", ARRIVE, "}", WAIT],
    "a remote arrival": [
        counting(2),
        MEET,
        "mapa.shared::cluster.u32 r, bar, 1; @leader mbarrier.arrive.shared::cluster.b64 _, [r];",
        WAIT,
    ],
    "an expect after the load": [*START, LOAD, EXPECT, WAIT],
    "other guards": [*START, EXPECT.replace("@leader", "@consumer").replace("1024", "16"), LOAD, WAIT],
    "other blocks": [
        *START,
        EXPECT.replace("1024", "2048"),
        LOAD,
        "if sometimes {",
        LOAD.replace("tile", "tile+1024"),
        "}",
        WAIT,
    ],
    "a tensor that may be small": [*START, EXPECT.replace("1024", "2048"), TENSOR, WAIT],
    "bytes from elsewhere": [
        *START,
        EXPECT.replace("1024", "1028"),
        LOAD,
        "mbarrier.complete_tx.shared.b64 [bar], 4;",
        WAIT,
    ],
    "a read past the load": [*START, EXPECT, LOAD, "ld.shared.b32 r, [tile+1024];", WAIT],
    "a read that one path avoids": [*START, EXPECT, LOAD, "if sometimes {", READ, "}", WAIT],
    "a parity that flips": [*START, "loop {", EXPECT, LOAD, WAIT.replace("0;", "phase;"), "}"],
    "a loop that runs once": [*START, "loop {", ARRIVE, WAIT, "} 1"],
    "a loop that starts anew": ["loop {", *START, ARRIVE, WAIT, MEET, "}"],
    "an arrival on one trip": [
        *START,
        "loop {",
        "%first = icmp eq i32 %trip, 0",
        "if first {",
        ARRIVE,
        "}",
        WAIT,
        "}",
    ],
    "the later of two fences": [FENCE, "if sometimes {", WRITE, FENCE, "} else {", FENCE, "}", *FINISH],
    "a fence later in the loop": ["loop {", *FINISH, WRITE, FENCE, "}"],
    "a write past the source": ["st.shared.b32 [tile+1024], x;", *FINISH],
    "a write at an unknown offset": [
        "%p = getelementptr i32, ptr addrspace(3) @tile, i32 %n",
        "store i32 0, ptr addrspace(3) %p",
        *FINISH,
    ],
    "a write by later threads": [
        "@consumer st.shared.b32 [mine], x;",
        STORE.replace("1024", "128"),
        COMMIT,
        DRAIN,
    ],
    "a write that a load replaces": [*START, WRITE, MEET, EXPECT, LOAD, WAIT, *FINISH],
    "a fence in a third role": [
        "if consumer {",
        WRITE,
        "} else {",
        "if leader {",
        *FINISH,
        "} else {",
        FENCE,
        "}",
        "}",
    ],
    "a wait on the next trip": ["loop {", DRAIN, MEET, WRITE, FENCE, STORE, COMMIT, "}"],
    "enough commits": [STORE, COMMIT, COMMIT, LAGGING, WRITE],
    "stages that move on": [
        "loop {",
        "st.shared.b32 [stage], x;",
        FENCE,
        STORE.replace("tile", "stage"),
        COMMIT,
        LAGGING,
        "}",
        DRAIN,
    ],
    "a map of the host": [USE],
    "a map with its fences": [CHANGE, RELEASE, ACQUIRE, USE],
    "a copy that just fits": [STORE.replace("tile", "tile+1024"), COMMIT, DRAIN],
    "the largest count": [counting((1 << 20) - 1), MEET, EXPECT.replace("1024", "0")],
    "an opaque call": ["call void %map()", WAIT, STORE],
    "asm that cannot be read": ["mbarrier.invented.b64 [bar];", WAIT],
}


@pytest.mark.parametrize("name", FAULTS)
def test_one_fault_gives_one_warning_on_its_line(name):
    code, sketch = FAULTS[name]
    assert warnings(sketch) == [(code, next(line for line in sketch if line.endswith(" ")))]


@pytest.mark.parametrize("name", QUIET)
def test_a_correct_or_unproven_kernel_gets_none(name):
    assert warnings(QUIET[name]) == []


def test_intrinsics_and_asm_mix():
    shared = "ptr addrspace(3)"
    sketch = [
        f"call void @llvm.nvvm.mbarrier.init.shared({shared} @bar, i32 1)",
        "call void @llvm.nvvm.barrier0()",
        f"call i64 @llvm.nvvm.mbarrier.arrive.expect.tx.scope.cta.space.cta({shared} @bar, i32 1000)",
        LOAD[8:],
        f"%done = call i1 @llvm.nvvm.mbarrier.try.wait.parity.scope.cta.space.cta({shared} @bar, i32 0)",
    ]
    assert warnings([*sketch, "if done {", "}"]) == [("sync-byte-count", sketch[2])]
    sketch[2] = sketch[2].replace("1000", "1024")
    assert warnings([*sketch, "if done {", "}"]) == []
    assert warnings(sketch) == [("sync-no-wait", sketch[3])]


HELPERS = """
define void @publish(ptr %to) noinline optnone {
  %slot = alloca ptr
  store ptr %to, ptr %slot
  %p = load ptr, ptr %slot
  store i32 1, ptr %p
  FENCE
  ret void
}
"""


@pytest.mark.parametrize("fence", ["", "call void @llvm.nvvm.fence.proxy.async()"])
def test_helpers_and_stack_slots_are_seen_through(fence):
    call = "call void @publish(ptr addrspacecast (ptr addrspace(3) @tile to ptr))"
    source = module([call, *FINISH]) + HELPERS.replace("FENCE", fence)
    write = source.splitlines().index("  store i32 1, ptr %p") + 1
    found = [(d.code, d.line, f"line {write} writes" in d.message) for d in diagnose(source, ignore=())]
    assert found == ([] if fence else [("sync-proxy-fence", FIRST_LINE + 1, True)])


def test_only_kernels_without_errors_are_judged():
    source = module([WAIT])
    assert [d.code for d in diagnose(source, ignore=())] == ["sync-uninitialised"]
    assert diagnose(source.replace("ptx_kernel", ""), ignore=()) == ()
    assert {d.code for d in diagnose(source, "sm_80", ignore=())} == {"target-feature"}


def test_the_explanation_shows_each_barrier_or_the_opaque_line():
    (seen,) = explain_ir(module(QUIET["the whole protocol"]), "sm_90a").protocols
    (barrier,) = seen.barriers
    uses = barrier.inits, barrier.arrivals, barrier.expects, barrier.copies, barrier.waits
    assert (seen.is_judged, barrier.variable, barrier.offset) == (True, "bar", 0)
    assert [(use.amount, use.threads) for (use,) in uses] == [(1, 1), (1, 1), (1024, 1), (1024, 1), (0, 128)]
    (unseen,) = explain_ir(module(QUIET["an opaque call"]), "sm_90a").protocols
    assert (unseen.is_judged, unseen.opaque_line) == (False, FIRST_LINE)


@pytest.mark.parametrize(("cpu", "kib"), [("sm_90", 48), ("sm_100f", 48), ("sm_90a", 227), ("sm_120a", 99)])
def test_static_shared_memory_ends_where_ptxas_says(cpu, kib):
    def sized(size):
        text = module([]).replace("[512 x i32]", f"[{size} x i8]")
        return [d.code for d in diagnose(text + "@unused = addrspace(3) global [9999 x i8] undef", cpu)]

    assert (sized(kib << 10), sized((kib << 10) + 1)) == ([], ["shared-size"])
