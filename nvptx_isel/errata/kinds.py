"""Every workaround, in the order in which they are applied."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..analysis.module import Analysis
from ..ir.module import Module
from ..ir.source import Edit, Span
from ..tables.rules import Target
from . import (
    alias,
    atomic_loop,
    atomic_order,
    atomic_vector,
    bf16_ftz,
    byval_compare,
    byval_use,
    canonicalize,
    circular_global,
    cluster_scope,
    computed_handle,
    denormal_input,
    empty_parameter,
    event_mask,
    exponents,
    float_to_i1,
    frem,
    half_global,
    i1_to_bf16,
    i128,
    internal_kernel,
    local_alloca,
    names,
    narrow_address,
    odd_global,
    odd_load,
    odd_parameter,
    odd_signature,
    odd_store,
    offset,
    overlap,
    packed_global,
    packed_pair,
    padded_vector,
    powi,
    rounding,
    shift_guard,
    shl_nsw,
    short_byval,
    short_signature,
    singlethread,
    stack_atomic,
    stray_ftz,
    stride,
    va_arg,
    wide_float_global,
    zero_clamp,
    zero_widened,
)
from .subject import Subject, Workaround

KINDS = {
    "alias": alias.WORKAROUND,
    "name": names.WORKAROUND,
    "narrow-address": narrow_address.WORKAROUND,
    "wide-float-global": wide_float_global.WORKAROUND,
    "half-global": half_global.WORKAROUND,
    "odd-global": odd_global.WORKAROUND,
    "packed-global": packed_global.WORKAROUND,
    "padded-vector": padded_vector.WORKAROUND,
    "circular-global": circular_global.WORKAROUND,
    "denormal-input": denormal_input.WORKAROUND,
    "stray-ftz": stray_ftz.WORKAROUND,
    "empty-parameter": empty_parameter.WORKAROUND,
    "short-byval": short_byval.WORKAROUND,
    "short-signature": short_signature.WORKAROUND,
    "odd-signature": odd_signature.WORKAROUND,
    "odd-parameter": odd_parameter.WORKAROUND,
    "byval-compare": byval_compare.WORKAROUND,
    "local-alloca": local_alloca.WORKAROUND,
    "va-arg": va_arg.WORKAROUND,
    "overlap": overlap.WORKAROUND,
    "odd-store": odd_store.WORKAROUND,
    "odd-load": odd_load.WORKAROUND,
    "atomic-vector": atomic_vector.WORKAROUND,
    "canonicalize": canonicalize.WORKAROUND,
    "packed-pair": packed_pair.WORKAROUND,
    "computed-handle": computed_handle.WORKAROUND,
    "event-mask": event_mask.WORKAROUND,
    "stack-atomic": stack_atomic.WORKAROUND,
    "byval-use": byval_use.WORKAROUND,
    "frem": frem.WORKAROUND,
    "powi": powi.WORKAROUND,
    "exponents": exponents.WORKAROUND,
    "rounding": rounding.WORKAROUND,
    "float-to-i1": float_to_i1.WORKAROUND,
    "i1-to-bf16": i1_to_bf16.WORKAROUND,
    "i128": i128.WORKAROUND,
    "singlethread": singlethread.WORKAROUND,
    "cluster-scope": cluster_scope.WORKAROUND,
    "atomic-loop": atomic_loop.WORKAROUND,
    "internal-kernel": internal_kernel.WORKAROUND,
    "zero-clamp": zero_clamp.WORKAROUND,
    "shift-guard": shift_guard.WORKAROUND,
    "shl-nsw": shl_nsw.WORKAROUND,
    "stride": stride.WORKAROUND,
    "offset": offset.WORKAROUND,
    "bf16-ftz": bf16_ftz.WORKAROUND,
    "atomic-order": atomic_order.WORKAROUND,
}
KINDS_OF_THE_OPTIMISER = {"zero-widened": zero_widened.WORKAROUND}
"""These mend the optimiser itself, so they come before it."""

SETTINGS = {name: value for workaround in KINDS.values() for name, value in workaround.settings.items()}


class Mended(NamedTuple):
    analysis: Analysis
    edits: list[Edit]
    """What is still to be done to that module."""
    applied: list[tuple[str, Span]]

    @property
    def module(self) -> Module:
        return self.analysis.module


def work_around(
    analysis: Analysis,
    pending: Sequence[Edit],
    target: Target,
    is_portable: bool,
    kinds: Mapping[str, Workaround] = KINDS,
) -> Mended:
    """`pending` are edits of earlier phases. Most modules have no rare trigger, and are not parsed again."""
    subject, edits, applied = Subject(analysis, target, is_portable), list(pending), list[tuple[str, Span]]()

    def after(edits: list[Edit]) -> tuple[Analysis, Subject]:
        new = Analysis(subject.module.edited(edits), subject.short_ptr)
        return new, Subject(new, target, is_portable)

    for kind, workaround in kinds.items():
        repairs = list(workaround.find(subject))
        is_made_now = not workaround.is_last and any(repair.edits for repair in repairs)
        if is_made_now and edits:
            (analysis, subject), edits = after(edits), []
            repairs = list(workaround.find(subject))
        applied += ((kind, repair.span) for repair in repairs)
        edits += (edit for repair in repairs for edit in repair.edits)
        if is_made_now:
            (analysis, subject), edits = after(edits), []
    return Mended(analysis, edits, applied)


def patched(ptx: str) -> str:
    for workaround in KINDS.values():
        if workaround.patch:
            ptx = workaround.patch(ptx)
    return ptx
