"""All the edits of this phase, which are made at once."""

from ...ir.emitter import Names
from ...ir.source import Edit
from ..options import Options
from ..select.units import Unit
from .calls import lower_calls, lower_roundings
from .floats import exact_float_sums, set_denormal_modes
from .libdevice import call_libdevice
from .respell import respell


def lower(unit: Unit, options: Options, mark: str) -> list[Edit]:
    """With the mark `OURS` the result is for our own worker. Without one, it is for anyone's LLVM."""
    module, short_ptr, names = unit.module, unit.analysis.short_ptr, Names(unit.module, "isel")
    return [
        *respell(module, options, short_ptr),
        *lower_calls(unit.whole, options.model, short_ptr, mark, names),
        *lower_roundings(module, mark, names),
        *(call_libdevice(module, names) if options.libraries else ()),
        *exact_float_sums(module, options, names),
        *set_denormal_modes(module, options),
    ]
