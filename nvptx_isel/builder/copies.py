"""Tensor copies with named operands."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from llvmlite import ir

from ..compiler.options import read_target
from ..diagnostics import usage_error
from ..tables.forms import Form, Hole
from ..tables.load import TablesLike, model_of
from .calls import call, cast, check_target
from .choose import Operand, Operands, choose
from .inline import Input, emit, literal_or_register, register
from .values import check_position, described


@dataclass(frozen=True)
class Override:
    """What replaces the tensor map's address and, in tile mode, its sizes and strides."""

    address: ir.Value
    sizes: Sequence[Operand] = ()
    strides: Sequence[Operand] = ()
    upper_stride: Operand | None = None


class TensorCopies:
    """Emits copies where `builder` stands. Misuse raises `UsageError` and emits nothing.

    With a `cpu`, a copy that the target lacks is misuse too. With `inline`, copies are emitted as
    inline PTX, which needs to know whether shared pointers are short.
    """

    def __init__(
        self,
        builder: ir.IRBuilder,
        cpu: str | None = None,
        *,
        inline: bool = False,
        short_ptr: bool = False,
        tables: TablesLike = None,
    ) -> None:
        self._builder = builder
        self._model = model_of(tables)
        self._target = None if cpu is None else read_target(self._model, cpu)
        self._inline = inline
        self._short_ptr = short_ptr

    def load(
        self,
        dst: ir.Value,
        barrier: ir.Value,
        tensor_map: ir.Value,
        coordinates: Iterable[Operand],
        *,
        mode: str = "tile",
        im2col_offsets: Iterable[Operand] = (),
        multicast_mask: Operand | None = None,
        cache_hint: Operand | None = None,
        cta_group: int = 0,
        cta_only: bool = False,
        validate_pattern: int | str = 0,
        override: Override | None = None,
    ) -> None:
        """Copy a box from global to shared memory; `barrier` counts the bytes."""
        operands = {
            **_common(tensor_map, coordinates, cache_hint, override),
            "im2col_offsets": _several("im2col_offsets", im2col_offsets),
            "multicast_mask": _optional(multicast_mask),
            "dst": [dst],
            "barrier": [barrier],
        }
        immediates = {"cta_group": cta_group, "validate_pattern": validate_pattern}
        self._emit("g2s_cta" if cta_only else "g2s", mode, operands, immediates)

    def store(
        self,
        src: ir.Value,
        tensor_map: ir.Value,
        coordinates: Iterable[Operand],
        *,
        mode: str = "tile",
        cache_hint: Operand | None = None,
        override: Override | None = None,
    ) -> None:
        """Copy a box from shared to global memory."""
        self._emit("s2g", mode, {**_common(tensor_map, coordinates, cache_hint, override), "src": [src]}, {})

    def reduce(
        self,
        src: ir.Value,
        tensor_map: ir.Value,
        coordinates: Iterable[Operand],
        op: int | str,
        *,
        mode: str = "tile",
        cache_hint: Operand | None = None,
        override: Override | None = None,
    ) -> None:
        """Combine a box in shared memory into global memory."""
        operands = {**_common(tensor_map, coordinates, cache_hint, override), "src": [src]}
        self._emit("reduce", mode, operands, {"op": op})

    def prefetch(
        self,
        tensor_map: ir.Value,
        coordinates: Iterable[Operand],
        *,
        mode: str = "tile",
        im2col_offsets: Iterable[Operand] = (),
        cache_hint: Operand | None = None,
        evict_priority: int | str | None = None,
        override: Override | None = None,
    ) -> None:
        """Bring a box into L2, with a cache hint or with an eviction priority."""
        operands = {
            **_common(tensor_map, coordinates, cache_hint, override),
            "im2col_offsets": _several("im2col_offsets", im2col_offsets),
        }
        if evict_priority is None:
            self._emit("prefetch", mode, operands, {})
        else:
            self._emit("prefetch_priority", mode, operands, {"evict_priority": evict_priority})

    def _emit(self, family: str, mode: str, operands: Operands, immediates: Mapping[str, int | str]) -> None:
        builder = self._builder
        check_position(builder)
        form, values = choose(self._model, family, mode, operands, immediates)
        check_target(self._model, form, self._target)
        if self._inline:
            values = cast(builder, form.signature, values)
            emit(builder, _template(form), [self._input(form, i, values[i]) for i in form.live])
        else:
            call(builder, form.signature, values)

    def _input(self, form: Form, position: int, value: ir.Value) -> Input:
        """ptxas takes no literal for some operands, so the pattern decides."""
        slot = form.signature.slots[position]
        place = literal_or_register if slot.param.name in form.pattern.literal else register
        return place(slot.label, value, self._short_ptr)


def _optional(value: Operand | None) -> list[Operand]:
    return [] if value is None else [value]


def _several(name: str, values: Iterable[Operand]) -> list[Operand]:
    if not isinstance(values, Iterable):
        raise usage_error(f"{name} must be a list of values, not {described(values)}")
    return list(values)


def _common(
    tensor_map: ir.Value,
    coordinates: Iterable[Operand],
    cache_hint: Operand | None,
    override: Override | None,
) -> dict[str, list[Operand]]:
    """In the order in which they narrow the choice of intrinsic."""
    if not isinstance(override, Override | None):
        raise usage_error(f"override must be an Override, not {described(override)}")
    return {
        "coordinates": _several("coordinates", coordinates),
        "override.address": [override.address] if override else [],
        "override.sizes": _several("override.sizes", override.sizes if override else ()),
        "override.strides": _several("override.strides", override.strides if override else ()),
        "override.upper_stride": _optional(override.upper_stride if override else None),
        "cache_hint": _optional(cache_hint),
        "tensor_map": [tensor_map],
    }


def _template(form: Form) -> str:
    def text(piece: str | Hole) -> str:
        if isinstance(piece, str):
            return piece
        placeholder = f"{{$r{form.live.index(piece.position)}}}"
        return f"[{placeholder}]" if piece.is_address else placeholder

    return "".join(map(text, form.pieces))
