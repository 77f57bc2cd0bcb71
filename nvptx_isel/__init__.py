"""Compile LLVM IR with NVIDIA TMA intrinsics to PTX. `__all__` and `nvptx_isel.builder` are public."""

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .api import (
        Checked,
        Lowered,
        Result,
        Tables,
        check_ir,
        compile_ir,
        describe_intrinsic,
        explain_ir,
        list_intrinsics,
        list_targets,
        lower_ir,
        supports,
        upgrade_ir,
    )
    from .catalog import Description, Instruction, Intrinsic, Parameter, Support, TargetInfo
    from .diagnostics import CompileError, Diagnostic, UsageError
    from .explain import Argument, Explanation, Need, Selection
else:

    def __getattr__(name: str) -> object:
        """Import on first use, so that the command can start LLVM before it loads anything else."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import api, catalog, diagnostics, explain

        return next(vars(home)[name] for home in (diagnostics, explain, catalog, api) if name in vars(home))

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__all__ = [
    "Argument",
    "Checked",
    "CompileError",
    "Description",
    "Diagnostic",
    "Explanation",
    "Instruction",
    "Intrinsic",
    "Lowered",
    "Need",
    "Parameter",
    "Result",
    "Selection",
    "Support",
    "Tables",
    "TargetInfo",
    "UsageError",
    "check_ir",
    "compile_ir",
    "describe_intrinsic",
    "explain_ir",
    "list_intrinsics",
    "list_targets",
    "lower_ir",
    "supports",
    "upgrade_ir",
]
