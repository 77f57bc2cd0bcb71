"""Run PTX on the CPU. docs/run.md is its manual."""

from .host.tensor_map import TensorMap
from .running import KernelFault, Run, run

__all__ = ["KernelFault", "Run", "TensorMap", "run"]
