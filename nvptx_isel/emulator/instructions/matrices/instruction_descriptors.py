"""The instruction descriptor of `tcgen05.mma`: its shapes and types, and what it may not say."""

from functools import lru_cache

from ...base.faults import Fault
from ...native import Struct
from ...numbers.aligned_sums import sum_rule
from ...numbers.factors import ELEMENT_TYPES, ElementType
from ...numbers.formats import FORMATS, Format
from ...numbers.tensor_cores import Method

_NARROW = {0: "e4m3", 1: "e5m2", 3: "e2m3", 4: "e3m2", 5: "e2m1"}
FACTORS = {
    "f16": {0: "f16", 1: "bf16"},
    "tf32": {2: "tf32"},
    "f8f6f4": _NARROW,
    "i8": {0: "u8", 1: "s8"},
    "ti16": {3: "s1z4m11"},
    "mxf8f6f4": _NARROW,
    "mxf4": {1: "e2m1"},
    "mxf4nvf4": {1: "e2m1"},
}
"""For each kind, the types by their codes."""
_SUMS = {
    "f16": {0: "f16", 1: "f32"},
    "tf32": {1: "f32"},
    "f8f6f4": {0: "f16", 1: "f32"},
    "i8": {2: "s32"},
    "ti16": {2: "s32"},
}
_SCALES = {0: "ue4m3", 1: "ue8m0", 2: "ue5m3"}
_RESERVED = {"mxf8f6f4": 0x0300_004B, "mxf4": 0x0200_0043, "mxf4nvf4": 0x0200_0043}
_RESERVED_WITHOUT_SCALES = 0x0080_0040
_SCALE_IDS = {2: (0, 2), 4: (0,), 6: (0, 2), 8: (0,)}
"""By the count of scales for a row. With other counts any id will do."""
_RUBIN = 107


class Plan(Struct):
    """One CTA's part of a product."""

    rows: int
    n: int
    k: int
    """Of A as it is stored."""
    folds: int
    """Into how many parts along N the sums are cut, to fill the lanes of tensor memory."""
    a_type: ElementType
    b_type: ElementType
    d_type: ElementType
    a_bits: int
    b_bits: int
    """That each element takes up."""
    sparse_bits: int
    """The metadata of a sparse A is as for elements of this width."""
    is_a_transposed: bool
    is_b_transposed: bool
    is_negated: bool
    saturates: bool
    method: Method
    kept_bits: int
    block: int
    selector: int
    scale_count: int
    scale_form: Format
    a_scale_id: int
    b_scale_id: int
    has_a_lane_for_each_scale: bool
    """Of A. Otherwise its rows fold into 32 lanes, as those of B do."""


class _Descriptor:
    def __init__(self, bits: int, kind: str, generation: int) -> None:
        self.bits = bits
        self.kind = kind
        self.generation = generation
        self.is_scaled = kind.startswith("mx")
        self.is_mxf4 = kind.startswith("mxf4")

    def field(self, start: int, width: int = 1) -> int:
        return self.bits >> start & (1 << width) - 1

    def refuse_if(self, is_wrong: object, complaint: str) -> None:
        if is_wrong:
            raise Fault("run-bounds", f"the instruction descriptor {self.bits:#x} {complaint}")

    def needs_rubin_if(self, is_used: object, what: str) -> None:
        self.refuse_if(is_used and self.generation != _RUBIN, f"has {what}, which needs sm_107f")

    def types(self) -> tuple[str, str, str]:
        """Of A, B and D."""
        factors = FACTORS[self.kind]
        a_type = factors.get(self.field(7, 3), "")
        b_type = factors.get(self.field(10, 2 if self.is_mxf4 else 3), "")
        d_type = "f32" if self.is_scaled else _SUMS[self.kind].get(self.field(4, 2), "")
        self.refuse_if(
            not (a_type and b_type and d_type), f"names a type that kind::{self.kind} does not have"
        )
        return a_type, b_type, d_type

    def check_flags(self, is_sparse: bool) -> None:
        self.refuse_if(
            self.bits & _RESERVED.get(self.kind, _RESERVED_WITHOUT_SCALES), "has a reserved bit that is not 0"
        )
        said = "sparse" if self.field(2) else "dense"
        self.refuse_if(self.field(2) != is_sparse, f"says that A is {said}, and the instruction does not")
        self.refuse_if(self.kind == "i8" and self.field(13, 2), "negates integers of 8 bits")
        self.refuse_if(
            self.field(3) and self.kind != "i8" and not self.is_mxf4, "saturates, which only kind::i8 does"
        )
        self.refuse_if(
            self.field(15, 2) and (self.is_mxf4 or self.kind == "ti16"),
            f"transposes a matrix of kind::{self.kind}",
        )

    def k_of_four_bits(self) -> int:
        self.needs_rubin_if(self.field(3), "K = 128")
        self.refuse_if(
            self.field(31) and self.generation not in (103, _RUBIN),
            "has K = 96, which needs sm_103a or sm_107a",
        )
        return 128 if self.field(3) else 96 if self.field(31) else 64

    def scales(self, k: int, block: int) -> dict[str, object]:
        type_ = _SCALES.get(self.field(23, 2))
        self.refuse_if(
            not type_ or (type_ != "ue8m0" and self.kind != "mxf4nvf4"),
            f"has scales that kind::{self.kind} does not take",
        )
        self.needs_rubin_if(type_ == "ue5m3", "scales of ue5m3")
        self.needs_rubin_if(type_ == "ue4m3" and block == 32, "scales of ue4m3 for blocks of 32")
        self.needs_rubin_if(self.field(26), "a lane for each scale of A")
        count = k // block
        for chosen in self.field(29, 2), self.field(4, 2):
            self.refuse_if(
                chosen not in _SCALE_IDS.get(count, range(4)),
                f"has the id {chosen} for {count} scales in a row",
            )
        return {
            "scale_count": count,
            "scale_form": FORMATS[type_ or ""],
            "a_scale_id": self.field(29, 2),
            "b_scale_id": self.field(4, 2),
            "has_a_lane_for_each_scale": self.field(26),
        }


@lru_cache(maxsize=4096)
def read_plan(
    bits: int, kind: str, ctas: int, is_stationary: bool, is_sparse: bool, block: int, generation: int
) -> Plan:
    """`block` is how many elements share a scale."""
    descriptor = _Descriptor(bits, kind, generation)
    field = descriptor.field
    a_type, b_type, d_type = descriptor.types()
    descriptor.check_flags(is_sparse)
    m = field(27, 2) << 7 if descriptor.is_scaled else field(24, 5) << 4
    n = field(17, 6) << 3
    is_shape = m / ctas in (64, 128, 32 if is_stationary else 64) and 0 < n <= 256 and n % (8 * ctas) == 0
    taker = ".ws" if is_stationary else f"cta_group::{ctas}"
    descriptor.refuse_if(
        not is_shape or (is_stationary and n not in (64, 128, 256)),
        f"has M = {m} and N = {n}, which {taker} does not take",
    )
    is_long = kind.endswith("f8f6f4") and field(31 if descriptor.is_scaled else 29)
    descriptor.needs_rubin_if(is_long, "the longer K")
    a_bits, b_bits = (
        max(ELEMENT_TYPES[one].bits, 0 if descriptor.is_mxf4 or is_long else 8) for one in (a_type, b_type)
    )
    descriptor.refuse_if(is_long and field(15) and a_bits < 8, "transposes an A of under 8 bits with K = 64")
    k = descriptor.k_of_four_bits() if descriptor.is_mxf4 else 64 if is_long else 256 // a_bits
    rule = sum_rule(generation, a_bits)
    return Plan(
        rows=m // ctas,
        n=n,
        k=k,
        folds=128 * ctas // m if is_stationary or (ctas == 2 and not is_sparse) else 1,
        a_type=ELEMENT_TYPES[a_type],
        b_type=ELEMENT_TYPES[b_type],
        d_type=ELEMENT_TYPES[d_type],
        a_bits=a_bits,
        b_bits=b_bits,
        sparse_bits=4 if descriptor.is_mxf4 else max(8, a_bits),
        is_a_transposed=field(15),
        is_b_transposed=field(16),
        is_negated=field(13) != field(14),
        saturates=kind == "i8" and field(3),
        method=Method.INTEGER if d_type == "s32" else Method.ALIGNED,
        kept_bits=rule.kept_bits,
        block=rule.block,
        selector=field(0, 2),
        **(descriptor.scales(k, block) if descriptor.is_scaled else {}),
    )
