"""Run PTX on the CPU. docs/run.md is its manual."""

from .device import Device, Module, Stream
from .host.tensor_map import TensorMap
from .running import run
from .runtime.settings import KernelFault, Run

__all__ = ["Device", "KernelFault", "Module", "Run", "Stream", "TensorMap", "run"]
