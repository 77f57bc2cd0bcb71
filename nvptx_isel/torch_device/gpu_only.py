"""Operators that torch has only for GPUs, and calls on its own. Here they are made of others."""

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _lstm_cell(
    inputs: Tensor,
    hidden: Tensor,
    cell: Tensor,
    bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    gates = _biased(inputs, bias) + _biased(hidden, hidden_bias)
    enter, forget, candidate, leave = gates.chunk(4, 1)
    cell = forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
    return leave.sigmoid() * cell.tanh(), cell, gates


def _gru_cell(
    inputs: Tensor,
    hidden: Tensor,
    state: Tensor,
    bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    reset, update, new = _biased(inputs, bias).chunk(3, 1)
    hidden_reset, hidden_update, hidden_new = _biased(hidden, hidden_bias).chunk(3, 1)
    candidate = (new + (reset + hidden_reset).sigmoid() * hidden_new).tanh()
    return candidate + (update + hidden_update).sigmoid() * (state - candidate), candidate


def _with_result_type(
    product: Callable[..., Tensor], *args: Tensor | torch.dtype, **factors: float
) -> Tensor:
    *tensors, result_type = args
    return product(*(tensor.float() for tensor in tensors), **factors).to(result_type)


_OPERATORS: dict[str, Callable[..., object]] = {
    "_thnn_fused_lstm_cell": _lstm_cell,
    "_thnn_fused_gru_cell": _gru_cell,
    **{
        f"{name}.dtype": partial(_with_result_type, getattr(torch, name))
        for name in ("mm", "bmm", "addmm", "baddbmm")
    },
}


@cache
def register() -> torch.library.Library:
    """They last as long as the result."""
    library = torch.library.Library("aten", "IMPL")
    for name, function in _OPERATORS.items():
        for key in "CUDA", "AutogradCUDA":
            library.impl(name, function, key, allow_override=True)
    return library
