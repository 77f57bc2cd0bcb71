"""A matrix in shared memory, and the descriptor that tensor cores read it through."""

from dataclasses import dataclass

from llvmlite import ir

from ..diagnostics import listed, usage_error
from .values import check_shared, checked_number

_I64 = ir.IntType(64)
ELEMENT_BYTES = {"f16": 2, "bf16": 2, "tf32": 4, "e4m3": 1, "e5m2": 1, "s8": 1, "u8": 1}
_SWIZZLE_CODES = {0: 0, 128: 1, 64: 2, 32: 3}
STEP_BYTES = 32
"""What one instruction takes along K."""


@dataclass(frozen=True)
class Tile:
    """`shape` is that of the copy's box, in NumPy's order: (M or N, K), or (K, M or N) if it is transposed.

    Rows that are longer than the swizzle lie as panels of that width, one after another.
    """

    address: ir.Value
    type: str
    shape: tuple[int, int]
    swizzle: int = 128
    transposed: bool = False

    def __post_init__(self) -> None:
        check_shared("a tile's address", self.address)
        if self.type not in ELEMENT_BYTES:
            raise usage_error(f"a tile's type is {listed(ELEMENT_BYTES, 'or')}, not {self.type!r}")
        if self.swizzle not in _SWIZZLE_CODES:
            raise usage_error(f"a tile's swizzle is 0, 32, 64 or 128 bytes, not {self.swizzle!r}")
        if not isinstance(self.shape, tuple | list) or len(self.shape) != 2:
            raise usage_error(f"a tile's shape is two numbers, not {self.shape!r}")
        outer, inner = (checked_number("each of a tile's shape", one, 1, 1024) for one in self.shape)
        if outer % 8 or inner * self.element % self._width:
            need = f"a multiple of 8 rows, each a multiple of {self._width} bytes"
            raise usage_error(f"a tile with this swizzle has {need}, not {outer} of {inner * self.element}")
        if self.k * self.element % STEP_BYTES:
            raise usage_error(f"K of {self.type} is a multiple of {STEP_BYTES // self.element}, not {self.k}")
        root, alignment = self.address, 8 * self.swizzle or 16
        while isinstance(root, ir.GEPInstr):
            root = root.pointer
        if isinstance(root, ir.GlobalVariable) and (root.align or 1) < alignment:
            message = (
                f"a tile with this swizzle is aligned to {alignment} bytes, and {root.name} to {root.align}"
            )
            raise usage_error(message, f"give shared_array align={alignment}")

    @property
    def element(self) -> int:
        return ELEMENT_BYTES[self.type]

    @property
    def rows(self) -> int:
        """M or N."""
        return self.shape[self.transposed]

    @property
    def k(self) -> int:
        return self.shape[not self.transposed]

    @property
    def steps(self) -> range:
        """Where each instruction starts along K."""
        return range(0, self.k, STEP_BYTES // self.element)

    @property
    def _width(self) -> int:
        return self.swizzle or 16

    def _fields(self) -> int:
        """The leading and the stride offset, and the swizzle."""
        panel, group = self.shape[0] * self._width, 8 * self._width
        leading, stride = (group, panel) if self.transposed and not self.swizzle else (panel, group)
        if self.swizzle and (not self.transposed or self.shape[1] * self.element == self.swizzle):
            leading = 0  # No instruction goes on to the next panel.
        return leading >> 4 << 16 | stride >> 4 << 32 | _SWIZZLE_CODES[self.swizzle] << 62

    def descriptor(self, builder: ir.IRBuilder, k: int, is_hopper: bool) -> ir.Value:
        checked_number("k", k, 0, self.k - 1, STEP_BYTES // self.element)
        panels, rest = divmod(k * self.element, self._width)
        offset = k * self._width if self.transposed else panels * self.shape[0] * self._width + rest
        address = builder.and_(builder.ptrtoint(self.address, _I64), _I64(0x3FFFF if is_hopper else 0x7FFFF))
        fields = self._fields() | (0 if is_hopper else 1 << 46)
        return builder.add(builder.lshr(address, _I64(4)), _I64(fields + (offset >> 4)))


def check_factors(a: Tile, b: Tile) -> None:
    if not isinstance(a, Tile) or not isinstance(b, Tile):
        raise usage_error("the factors of a product must be Tiles")
    if a.k != b.k:
        raise usage_error(
            f"A has K = {a.k}, and B has K = {b.k}", "B is (N, K), or (K, N) if it is transposed"
        )
    if a.type != b.type and {a.type, b.type} not in ({"e4m3", "e5m2"}, {"s8", "u8"}):
        raise usage_error(f"no product takes A of {a.type} and B of {b.type}")


def sum_types(factor: str) -> tuple[str, ...]:
    return ("s32",) if factor in ("s8", "u8") else ("f32",) if factor in ("bf16", "tf32") else ("f32", "f16")


def check_sums(sums: str, factor: str) -> None:
    if sums not in sum_types(factor):
        raise usage_error(
            f"products of {factor} are summed in {listed(sum_types(factor), 'or')}, not in {sums}"
        )
