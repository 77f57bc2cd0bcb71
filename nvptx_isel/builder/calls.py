"""Declare a form's intrinsic and call it."""

from collections.abc import Sequence

from llvmlite import ir

from ..diagnostics import usage_error
from ..tables.availability import lacking
from ..tables.forms import Form
from ..tables.model import Model
from ..tables.rules import Target
from ..tables.signatures import Signature
from .authors import signed
from .values import named_type, type_name, type_of


def check_target(model: Model, form: Form, target: Target | None) -> None:
    if target and not form.lowest_ptx(target):
        refusal = lacking(model, form, target)
        raise usage_error(refusal.message, *refusal.help)


def cast(builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]) -> list[ir.Value]:
    """Pointers in the spaces of the signature."""
    pairs = zip(values, signature.types, strict=True)
    return [
        value if type_of(value) == type_ else builder.addrspacecast(value, named_type(type_))
        for value, type_ in pairs
    ]


def call(builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]) -> ir.Value:
    function = _declare(builder.module, signature)
    pairs = zip(cast(builder, signature, values), function.function_type.args, strict=True)
    # The front end may have declared the intrinsic itself, with typed pointers.
    arguments = [value if value.type == type_ else builder.bitcast(value, type_) for value, type_ in pairs]
    return signed(builder.call(function, arguments))


def _declare(module: ir.Module, signature: Signature) -> ir.Function:
    function = module.globals.get(signature.name)
    if function is None:
        results = [named_type(slot.type) for slot in signature.results] or [ir.VoidType()]
        returns = ir.LiteralStructType(results) if len(results) > 1 else results[0]
        return ir.Function(
            module, ir.FunctionType(returns, list(map(named_type, signature.types))), signature.name
        )
    given = function.function_type.args if isinstance(function, ir.Function) else None
    if given is None or tuple(map(type_name, given)) != signature.types:
        message = f"the module already has {signature.name} with other types"
        raise usage_error(
            message, f"declare it with ({', '.join(signature.types)}), or leave that to the builder"
        )
    return function
