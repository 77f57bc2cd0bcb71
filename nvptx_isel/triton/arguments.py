"""From the arguments of a Triton kernel to those of its PTX."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np
import torch
from numpy.lib.stride_tricks import as_strided
from triton.backends.driver import decompose_descriptor

from ..diagnostics import usage_error
from ..emulator.base.arrays import UNSIGNED, Array
from ..emulator.base.tensor_maps import ELEMENTS, SWIZZLES
from ..emulator.host.tensor_map import Fields, TensorMap
from ..emulator.runtime.allocations import bytes_at

_FLOATS = {
    "fp16": np.float16,
    "f16": np.float16,
    "fp32": np.float32,
    "f32": np.float32,
    "fp64": np.float64,
    "f64": np.float64,
}


class Argument(NamedTuple):
    """One parameter of the PTX."""

    name: str
    value: object
    tensor: torch.Tensor | None = None
    """The one whose memory it points to."""


def _extent(shape: Sequence[int], strides: Sequence[int]) -> int:
    """In elements, from the first to the last."""
    return (
        1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True)) if all(shape) else 0
    )


def _memory(tensor: torch.Tensor, elements: int) -> Array:
    """As far as the tensor's storage goes."""
    storage = tensor.untyped_storage()
    count = min(elements * tensor.element_size(), storage.data_ptr() + storage.nbytes() - tensor.data_ptr())
    return bytes_at(tensor.data_ptr(), count) if count > 0 else np.zeros(0, np.uint8)


class _Described(TensorMap):
    """Its shape may go far beyond its memory, as those of Triton's ragged descriptors do."""

    def __init__(
        self, descriptor: Any, tensor: torch.Tensor, box: list[int], is_im2col: bool, **fields: Unpack[Fields]
    ) -> None:
        self._descriptor = descriptor
        array = _memory(tensor, _extent(descriptor.shape, descriptor.strides)).view(
            UNSIGNED[tensor.element_size()]
        )
        if not is_im2col:
            super().__init__(array, box, **fields)
            return
        fields["element_strides"] = descriptor.element_strides or [1] * len(descriptor.shape)
        self._describe(array, fields)
        self.put_walk(
            box[0], box[1], descriptor.pixel_box_lower_corner, descriptor.pixel_box_upper_corner, "im2col"
        )

    def _geometry(self) -> tuple[Sequence[int], Sequence[int]]:
        return self._descriptor.shape, [stride * self.array.itemsize for stride in self._descriptor.strides]


class Flattener:
    """For one launch.

    `maps` has the facts of each descriptor, and `is_cuda` whether tensors are the device's.
    """

    def __init__(self, maps: Iterator[dict[str, Any]], is_cuda: bool) -> None:
        self._maps = maps
        self._is_cuda = is_cuda

    def flattened(self, name: str, type_: Any, value: Any) -> list[Argument]:
        """The parameters that one argument becomes."""
        if isinstance(type_, tuple):
            parts = enumerate(zip(type_, value, strict=True))
            return [one for position, part in parts for one in self.flattened(f"{name}[{position}]", *part)]
        if type_ == "constexpr":
            return []
        if type_.startswith("tensordesc"):
            return self._descriptor(name, value, next(self._maps, None))
        return [self.pointer(name, value) if type_.startswith("*") else Argument(name, _scalar(type_, value))]

    def _tensor(self, name: str, value: Any) -> torch.Tensor:
        """`triton.reinterpret` wraps one."""
        tensor = value if isinstance(value, torch.Tensor) else getattr(value, "base", value)
        if not isinstance(tensor, torch.Tensor):
            raise usage_error(f"{name} is a {type(value).__name__}, and the emulator takes torch tensors")
        if self._is_cuda and not tensor.is_cuda and tensor.numel() and not tensor.is_pinned():
            raise ValueError(f"Pointer argument {name} cannot be accessed from Triton (cpu tensor?)")
        if not self._is_cuda and not tensor.is_cpu:
            raise usage_error(
                f"{name} is on {tensor.device}, and without cuda=True the emulator takes tensors of the CPU"
            )
        return tensor

    def pointer(self, name: str, value: Any) -> Argument:
        if value is None or isinstance(value, int):
            return Argument(name, value)
        tensor = self._tensor(name, value)
        memory = _memory(tensor, _extent(tensor.shape, tensor.stride()))
        if tensor.is_contiguous() or not len(memory):
            return Argument(name, memory, tensor)
        size = tensor.element_size()
        return Argument(
            name,
            as_strided(memory, (*tensor.shape, size), (*(size * one for one in tensor.stride()), 1)),
            tensor,
        )

    def _descriptor(self, name: str, value: Any, facts: dict[str, Any] | None) -> list[Argument]:
        tensor = self._tensor(name, value.base)
        if not facts:  # The target has no tensor copies.
            memory = _memory(tensor, _extent(value.shape, value.strides))
            return [
                Argument(name, memory, tensor),
                *(Argument(name, one) for one in decompose_descriptor(value)[1:]),
            ]
        tensor_map = _Described(
            value,
            tensor,
            facts["block_size"],
            facts.get("is_im2col", False),
            swizzle=SWIZZLES[facts["swizzle"]],
            element_type="tf32" if value.round_f32_to_tf32 else ELEMENTS[facts["elem_type"]].name,
            oob_fill="nan" if value.padding == "nan" else "zero",
        )
        return [
            Argument(name, tensor_map, tensor),
            *(Argument(name, one) for one in [*value.shape, *value.strides]),
        ]


def _scalar(type_: str, value: Any) -> object:
    if type_ == "bf16":  # Triton's launcher cuts it short.
        return np.float32(value).tobytes()[2:]
    return _FLOATS[type_](value) if type_ in _FLOATS else int(value)
