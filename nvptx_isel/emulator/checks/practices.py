"""What the ISA forbids or leaves open, and working kernels do all the same.

The checker finds a conflict first, with no thought of who wrote the kernel. A row of this table then lowers
its level. `docs/reference/practices.md` is made from it.
"""

from enum import IntEnum, auto
from typing import NamedTuple


class Practice(IntEnum):
    SPARE_LOAD = auto()
    SAME_VALUE = auto()
    ROUNDED_SUM = auto()
    LANE_FOR_WARP = auto()
    WARP_IN_STEP = auto()
    VOLATILE_IN_STEP = auto()
    CTA_SCOPE = auto()
    TICKET = auto()
    WRITE_AFTER_NC = auto()
    LATE_INIT = auto()
    SECOND_INIT = auto()
    TWO_SITES = auto()
    UNFINISHED_COPY = auto()
    NO_PROXY_FENCE = auto()
    ONE_WARP_WAITED = auto()
    NO_WGMMA_FENCE = auto()
    A_OVERWRITTEN = auto()
    NO_TCGEN05_FENCE = auto()
    NO_TCGEN05_WAIT = auto()
    SCALES_OVERWRITTEN = auto()
    EARLY_PAIR_ALLOC = auto()
    ADDRESS_OVERWRITTEN = auto()
    FOREIGN_LANES = auto()
    ROW_PADDING = auto()
    UNWRITTEN_PADDING = auto()
    MASKED_LANES = auto()


class Row(NamedTuple):
    level: str
    """`warning`: it could go wrong. `strict`: no failure is known, and only `strict` tells of it."""
    rule: str
    """The code of the rule that it relaxes."""
    about: str
    shipped_by: str
    edge: str
    """The nearest thing that is still an error."""
    complaint: str
    """How a report on it ends."""
    advice: str


PRACTICES = {
    Practice.SPARE_LOAD: Row(
        "strict",
        "run-race",
        "A racing load whose value reaches no store, address or branch in its lane, "
        "or only a `cas` on that word",
        "Triton, with a block smaller than its warps; loops of compare-and-swap",
        "The value is kept, as a ticket is",
        "nothing orders the two, though the loaded value is not used",
        "guard the load as its use is guarded, or make it relaxed",
    ),
    Practice.SAME_VALUE: Row(
        "strict",
        "run-race",
        "Several threads store the same value to one word. "
        "One instruction that stores a constant gets no report",
        "Triton; nvFuser, for `mbarrier.init`",
        "The values differ, or each thread adds to what it loaded",
        "nothing orders the two, though the value stays the same",
        "let one thread store it, or use an atomic operation",
    ),
    Practice.ROUNDED_SUM: Row(
        "strict",
        "run-race",
        "Threads of a CTA store one sum across a warp, which each has rounded in its own way",
        "Triton",
        "The values differ by more than rounding",
        "nothing orders the two, though the values differ only by rounding",
        "let one thread store it",
    ),
    Practice.LANE_FOR_WARP: Row(
        "strict",
        "run-race",
        "One lane arrives, releases, fences or issues a copy for its warp, with no warp barrier before",
        "CUTLASS, Gluon",
        "One lane waits, and the whole warp reads",
        "only another lane's release orders the two",
        "run bar.warp.sync before one lane acts for its warp",
    ),
    Practice.WARP_IN_STEP: Row(
        "strict",
        "run-race",
        "Lanes of a warp share memory through `ldmatrix`, `stmatrix`, `wmma` or an mbarrier, "
        "with no warp barrier",
        "Triton, CUDA's samples",
        "Two warps do, or both accesses are ordinary",
        "no warp barrier stands between them",
        "between the two, have the lanes synchronise at bar.warp.sync",
    ),
    Practice.VOLATILE_IN_STEP: Row(
        "strict",
        "run-race",
        "Lanes of a warp pass values through `volatile` shared memory, as if they ran in step",
        "Reductions from before Volta",
        "The accesses are not `volatile`",
        "the result depends on the lanes running in step",
        "between the two, have the lanes synchronise at bar.warp.sync",
    ),
    Practice.CTA_SCOPE: Row(
        "strict",
        "run-race",
        "Ordinary data reaches a peer through an mbarrier whose arrival or wait has only CTA scope",
        "CUTLASS, Gluon, CCCL",
        "The arrival is relaxed",
        "only a release or an acquire of CTA scope orders the two",
        "give the arrival .release.cluster, and the wait .acquire.cluster",
    ),
    Practice.TICKET: Row(
        "warning",
        "run-race",
        "The last block reads after a fence and an atomic ticket, with no fence of its own",
        "CUDA's sample threadFenceReduction",
        "The release is missing too, or a `cas` or an `exch` takes a lock",
        "the atomic operation between them does not acquire",
        "run a fence after the atomic operation, or give it .acquire",
    ),
    Practice.WRITE_AFTER_NC: Row(
        "warning",
        "run-race",
        "A word is read through `ld.global.nc`, and later written in the same launch",
        "Kernels with `__restrict__` that are run in place",
        "The write comes first",
        "a non-coherent load needs memory that the launch never writes",
        "drop .nc, or the __restrict__ or __ldg that it comes from",
    ),
    Practice.LATE_INIT: Row(
        "warning",
        "run-race",
        "An mbarrier is initialised after `fence.mbarrier_init`, and before a relaxed cluster barrier",
        "CUTLASS",
        "No cluster barrier follows",
        "only a relaxed barrier stands between them",
        "run fence.mbarrier_init after the last mbarrier.init",
    ),
    Practice.SECOND_INIT: Row(
        "strict",
        "run-barrier",
        "An mbarrier is initialised again, with no `mbarrier.inval`",
        "Triton, nvFuser",
        "Another warp may still be using it",
        "this initialises an mbarrier that is still valid",
        "run mbarrier.inval first",
    ),
    Practice.TWO_SITES: Row(
        "strict",
        "run-barrier",
        "The warps of a CTA reach an aligned barrier of the whole CTA at two instructions",
        "Triton's specialised warps, CUTLASS",
        "The lanes of one warp do",
        "the warps of a CTA reach this aligned barrier at different instructions",
        "use barrier.sync without .aligned, or move the barrier out of the branch",
    ),
    Practice.UNFINISHED_COPY: Row(
        "warning",
        "run-race",
        "A CTA ends with no wait for its own bulk store, or for a `cp.async` that it has committed",
        "FlashAttention-4",
        "The `cp.async` is not committed, or a peer may still use the memory",
        "nothing waits for the copy",
        "before the end, wait for the copy's group",
    ),
    Practice.NO_PROXY_FENCE: Row(
        "strict",
        "run-proxy-fence",
        "A copy overwrites shared memory that threads have used, or `wgmma` reads a `cp.async`, "
        "with no proxy fence",
        "Triton, CUTLASS",
        "A copy or a tensor core reads an ordinary write",
        "no proxy fence stands between them",
        "run fence.proxy.async after the earlier access and before the barrier",
    ),
    Practice.ONE_WARP_WAITED: Row(
        "strict",
        "run-race",
        "One warp's `wgmma.wait_group` stands for the reads of its warpgroup",
        "Triton, CUTLASS",
        "No warp has waited",
        "not all four warps are known to have waited for the wgmma",
        "have the whole warpgroup synchronise after wgmma.wait_group",
    ),
    Practice.NO_WGMMA_FENCE: Row(
        "strict",
        "run-race",
        "No `wgmma.fence` stands between an access to a register and the `wgmma` that uses it",
        "Triton",
        "An accumulator is read before its wait",
        "no wgmma.fence stands between this and the last access to its registers",
        "run wgmma.fence before it",
    ),
    Practice.A_OVERWRITTEN: Row(
        "strict",
        "run-race",
        "The registers of A are written while a `wgmma` may read them",
        "Triton",
        "An accumulator is read before its wait",
        "this writes a register of A that a wgmma may still be reading",
        "first run a wgmma.wait_group that covers that wgmma",
    ),
    Practice.NO_TCGEN05_FENCE: Row(
        "strict",
        "run-race",
        "No `tcgen05.fence` stands around a barrier",
        "Triton",
        "There is no barrier",
        "no tcgen05.fence stands around the barrier between them",
        "run tcgen05.fence::before_thread_sync before the barrier, "
        "and tcgen05.fence::after_thread_sync after it",
    ),
    Practice.NO_TCGEN05_WAIT: Row(
        "strict",
        "run-race",
        "A warp's own `tcgen05.ld` and `tcgen05.st` keep their order, and using a loaded register stands for "
        "`wait::ld`",
        "Triton, CUTLASS",
        "Another warp overwrites what is neither waited for nor used",
        "no tcgen05.wait stands between them",
        "run tcgen05.wait::ld or tcgen05.wait::st after the earlier access",
    ),
    Practice.SCALES_OVERWRITTEN: Row(
        "warning",
        "run-race",
        "`tcgen05.cp` overwrites the scales or the sparse metadata of the same thread's last `tcgen05.mma`",
        "CUTLASS",
        "It overwrites A or the accumulator",
        "the ISA does not order a tcgen05.cp after a tcgen05.mma",
        "copy to other columns, or run tcgen05.commit and wait for it",
    ),
    Practice.EARLY_PAIR_ALLOC: Row(
        "strict",
        "run-race",
        "A pair of CTAs allocates tensor memory before the peer is known to run",
        "CUTLASS",
        "It frees tensor memory before the peer is known to have allocated",
        "this allocates for a pair of CTAs, and the peer is not known to have started",
        "have the CTAs synchronise at barrier.cluster first",
    ),
    Practice.ADDRESS_OVERWRITTEN: Row(
        "strict",
        "run-race",
        "A peer's copy overwrites the word that `tcgen05.alloc` stored, after a relaxed cluster barrier",
        "Gluon, with multicast",
        "The word holds ordinary data, or no cluster barrier stands between",
        "only a relaxed barrier stands between them",
        "give barrier.cluster.arrive .release, or keep the address elsewhere",
    ),
    Practice.FOREIGN_LANES: Row(
        "strict",
        "run-bounds",
        "The address of a `tcgen05.ld` is in another warp's lanes",
        "cuBLAS",
        "That of a `tcgen05.st` is",
        "the address is in another warp's lanes of tensor memory, and a load takes its own warp's",
        "add 32 times the warp's rank in its warpgroup to the lane of the address",
    ),
    Practice.ROW_PADDING: Row(
        "strict",
        "run-bounds",
        "A tensor store overwrites the padding at the end of a row",
        "Triton",
        "The map itself is larger than its array",
        "this store also overwrites the bytes from the end of each row to the next multiple of 16",
        "make a row of the tensor a multiple of 16 bytes, or keep nothing in that padding",
    ),
    Practice.UNWRITTEN_PADDING: Row(
        "warning",
        "run-uninitialised",
        "Uninitialised padding is copied, unchanged, to global memory. It stays uninitialised there",
        "Any copy of a struct",
        "Arithmetic was done on it, or nothing in the access was written",
        "this copies bytes that were never written to global memory",
        "if they are not padding, write them first",
    ),
    Practice.MASKED_LANES: Row(
        "warning",
        "run-uninitialised",
        "The masked lanes of a `tl.load` with no `other` are used. Triton leaves them undefined, "
        "and gives zeros",
        "Many kernels in Triton",
        "The launch reads uninitialised memory too",
        "this uses the masked lanes of a load that has no other, which Triton leaves undefined",
        "give the load other=, or mask the lanes off with tl.where",
    ),
}
