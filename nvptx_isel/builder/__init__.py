"""Emit kernels, intrinsics and inline PTX with `llvmlite.ir`. docs/builder.md is the manual."""

from .authors import KernelBuilder
from .copies import Override, TensorCopies
from .flow import Ring, elected, loop
from .inline import inline_ptx
from .intrinsics import call_intrinsic
from .kernels import TENSOR_MAP, define_kernel, shared_array, wait_barrier
from .tcgen05 import Tcgen05
from .tiles import Tile
from .wgmma import Wgmma

__all__ = [
    "TENSOR_MAP",
    "KernelBuilder",
    "Override",
    "Ring",
    "Tcgen05",
    "TensorCopies",
    "Tile",
    "Wgmma",
    "call_intrinsic",
    "define_kernel",
    "elected",
    "inline_ptx",
    "loop",
    "shared_array",
    "wait_barrier",
]
