"""The words of the faults that native code raises."""

from ...diagnostics import counted
from ..base.faults import Fault
from .code import Extent
from .state import Region, Warp


def lane_name(warp: Warp, lane: int) -> str:
    return warp.launch.host.shape.lane_name(warp.cta.number, warp.index, lane)


def lane_fault(warp: Warp, lane: int, code: str, message: str, *notes: str, help: str = "") -> Fault:
    return Fault(
        code, message, f"in {lane_name(warp, lane)}", *notes, help=[help] if help else [], site=warp.op.site
    )


def unsigned(value: int) -> int:
    return value % (1 << 64)


def stray_access(warp: Warp, lane: int, verb: str, size: int, name: str, offset: int, length: int) -> Fault:
    """`offset` counts from the start of what has the name and the length."""
    if offset < 0:
        where = f"{counted(-offset, 'byte')} before the start of {name}"
    elif offset == length:
        where = f"just past the end of {name}"
    elif offset > length:
        where = f"{counted(offset - length, 'byte')} past the end of {name}"
    else:
        where = f"across the end of {name}, by {counted(offset + size - length, 'byte')}"
    note = f"{name} has {counted(length, 'byte')}, and the access is of {size} at byte {offset}"
    return lane_fault(warp, lane, "run-bounds", f"this {verb} {where}", note)


def extent_name(extent: Extent) -> str:
    return f"{extent.name}, the dynamic shared memory" if extent.is_dynamic else extent.name


def outside_global_memory(warp: Warp, lane: int, verb: str, address: int, size: int) -> Fault:
    host = warp.launch.host
    if note := host.freed_note(address):
        return lane_fault(warp, lane, "run-bounds", f"this {verb} memory that has been freed", note)
    if region := host.region_near(address):
        return stray_access(
            warp, lane, verb, size, region.name, address - region.start, region.end - region.start
        )
    what = "through a null pointer" if 0 <= address < 1 << 20 else "outside every array"
    return lane_fault(warp, lane, "run-bounds", f"this {verb} {what}, at address {unsigned(address):#x}")


def without_the_right(
    warp: Warp, lane: int, verb: str, region: Region, address: int, is_readable: bool
) -> Fault:
    place = f"byte {address - region.start} of {region.name}"
    if is_readable:
        return lane_fault(warp, lane, "run-bounds", f"this {verb} {place}, which is read-only")
    advice = "give the kernel the view's own strides, or pass a contiguous copy of it"
    return lane_fault(
        warp, lane, "run-bounds", f"this {verb} {place}, between the elements of a view", help=advice
    )


def misaligned(warp: Warp, lane: int, what: str, alignment: int, address: int, is_shared: bool) -> Fault:
    """A shared address has no rank."""
    launch = warp.launch
    place = f"address {unsigned(address):#x}"
    if is_shared and address < launch.shared_end:
        place = launch.host.shared_name(address, warp.cta.number)
    elif region := launch.host.region_at(address):
        place = f"byte {address - region.start} of {region.name}"
    what = what or f"an access of {alignment} bytes"
    return lane_fault(
        warp, lane, "run-misaligned", f"{what} must be aligned to {alignment} bytes, and is at {place}"
    )
