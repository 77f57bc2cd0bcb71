"""Compile LLVM IR with NVIDIA TMA intrinsics to PTX. `__all__` and `nvptx_isel.builder` are public."""

__version__ = "0.2.0"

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
    from .backend.ptxas import Cubin
    from .diagnostics import CompileError, Diagnostic, UsageError
    from .reports.catalog import Description, Instruction, Intrinsic, Parameter, Support, TargetInfo
    from .reports.explain import Explanation
    from .reports.launch import Launch
    from .reports.selections import Argument, Need, Selection
else:
    _HOMES = (
        "diagnostics",
        "reports.selections",
        "api",
        "reports.catalog",
        "reports.launch",
        "reports.explain",
        "backend.ptxas",
    )

    def __getattr__(name: str) -> object:
        """Import on first use, so that the command can start LLVM before it loads anything else."""
        from importlib import import_module

        for home in _HOMES if name in __all__ else ():
            module = import_module(f".{home}", __name__)
            if hasattr(module, name):
                globals()[name] = getattr(module, name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__all__ = [
    "Argument",
    "Checked",
    "CompileError",
    "Cubin",
    "Description",
    "Diagnostic",
    "Explanation",
    "Instruction",
    "Intrinsic",
    "Launch",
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
