"""Run Triton and Gluon kernels on the emulator. docs/triton.md is its manual."""

from .emulation import emulate

__all__ = ["emulate"]
