"""Emit tensor copies and inline PTX with `llvmlite.ir`. docs/builder.md is the manual."""

from .copies import Override, TensorCopies
from .inline import inline_ptx

__all__ = ["Override", "TensorCopies", "inline_ptx"]
