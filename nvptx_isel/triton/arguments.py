"""From the arguments of a Triton kernel to those of its PTX."""

import gc
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import torch
from triton.backends.driver import decompose_descriptor

from ..diagnostics import usage_error
from ..emulator.base.arrays import UNSIGNED, Array
from ..emulator.base.tensor_maps import ELEMENTS, SWIZZLES
from ..emulator.host.tensor_map import Fields, TensorMap
from ..emulator.host.views import bytes_at

_FLOATS = {"fp16": np.float16, "fp32": np.float32, "f32": np.float32, "fp64": np.float64}


def _tensor(value: Any, name: str) -> torch.Tensor:
    """`triton.reinterpret` wraps one."""
    tensor = value if isinstance(value, torch.Tensor) else getattr(value, "base", value)
    if not isinstance(tensor, torch.Tensor) or not tensor.is_cpu:
        what = f"on {tensor.device}" if isinstance(tensor, torch.Tensor) else f"a {type(value).__name__}"
        raise usage_error(f"{name} is {what}, and the emulator takes torch tensors on the CPU")
    return tensor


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


def pointer(value: Any, name: str) -> object:
    if value is None or isinstance(value, int):
        return value
    tensor = _tensor(value, name)
    return _memory(tensor, _extent(tensor.shape, tensor.stride()))


class _Described(TensorMap):
    """Its shape may go far beyond its memory, as those of Triton's ragged descriptors do."""

    def __init__(
        self, descriptor: Any, name: str, box: list[int], is_im2col: bool, **fields: Unpack[Fields]
    ) -> None:
        self._descriptor, tensor = descriptor, _tensor(descriptor.base, name)
        array = _memory(tensor, _extent(descriptor.shape, descriptor.strides)).view(
            UNSIGNED[tensor.element_size()]
        )
        if not is_im2col:
            super().__init__(array, box, **fields)
            return
        fields["element_strides"] = descriptor.element_strides or [1] * len(descriptor.shape)
        corners = descriptor.pixel_box_lower_corner, descriptor.pixel_box_upper_corner
        self._describe(array, fields)
        self._put_walk(box[0], box[1], *corners, "im2col")

    def _geometry(self) -> tuple[Sequence[int], Sequence[int]]:
        return self._descriptor.shape, [stride * self.array.itemsize for stride in self._descriptor.strides]


def _descriptor(value: Any, facts: dict[str, Any] | None, name: str) -> list[object]:
    if not facts:  # The target has no tensor copies.
        return [pointer(value.base, name), *decompose_descriptor(value)[1:]]
    tensor_map = _Described(
        value,
        name,
        facts["block_size"],
        facts.get("is_im2col", False),
        swizzle=SWIZZLES[facts["swizzle"]],
        element_type="tf32" if value.round_f32_to_tf32 else ELEMENTS[facts["elem_type"]].name,
        oob_fill="nan" if value.padding == "nan" else "zero",
    )
    return [tensor_map, *value.shape, *value.strides]


def _scalar(type_: str, value: Any) -> object:
    if type_ == "bf16":  # Triton's launcher cuts it short.
        return np.float32(value).tobytes()[2:]
    return _FLOATS[type_](value) if type_ in _FLOATS else int(value)


def flattened(name: str, type_: Any, value: Any, maps: Iterator[dict[str, Any]]) -> list[tuple[str, object]]:
    """The parameters that one argument becomes, each with its name.

    `maps` has the facts of each descriptor.
    """
    if isinstance(type_, tuple):
        parts = enumerate(zip(type_, value, strict=True))
        return [one for position, part in parts for one in flattened(f"{name}[{position}]", *part, maps)]
    if type_ == "constexpr":
        return []
    if type_.startswith("tensordesc"):
        return [(name, one) for one in _descriptor(value, next(maps, None), name)]
    return [(name, pointer(value, name) if type_.startswith("*") else _scalar(type_, value))]


class LiveTensors:
    """A kernel may reach a tensor that is no argument, through a table of `data_ptr()`."""

    @cached_property
    def _storages(self) -> list[torch.UntypedStorage]:
        tensors = (one for one in gc.get_objects() if type(one) in (torch.Tensor, torch.nn.Parameter))
        return [one.untyped_storage() for one in tensors if one.is_cpu and one.layout == torch.strided]

    def around(self, address: int) -> Array | None:
        for storage in self._storages:
            if 0 <= address - storage.data_ptr() < storage.nbytes():
                return bytes_at(storage.data_ptr(), storage.nbytes())
        return None
