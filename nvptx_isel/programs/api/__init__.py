"""The entry points of CUDA's runtime and driver.

Each module enters its own in the table as it is imported.
"""

from . import allocations, copies, devices, errors, launches, modules, ordering, tensor_maps
from .table import ENTRIES, exported_names

__all__ = [
    "ENTRIES",
    "allocations",
    "copies",
    "devices",
    "errors",
    "exported_names",
    "launches",
    "modules",
    "ordering",
    "tensor_maps",
]
