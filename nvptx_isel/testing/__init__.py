"""Run and regenerate LLVM-style tests. docs/testing.md is the manual."""

from .checks import update_checks
from .runner import FileCheckResult, RunLine, run_filecheck

__all__ = ["FileCheckResult", "RunLine", "run_filecheck", "update_checks"]
