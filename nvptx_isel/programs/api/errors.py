"""Errors, and finding entry points."""

import os

from .. import errors
from ..context import Context
from ..errors import Code, CudaError
from ..runtimes import check_runtime, file_at
from .table import ENTRIES, Int32, exported_names, serves

_UNKNOWN = "unrecognized error code"
_PER_THREAD = 2
_CODES = {code.value: code for code in Code}


@serves("cudaGetLastError", needs_the_device=False, resets=True)
@serves("cudaPeekAtLastError", needs_the_device=False, resets=False)
def _last_error(context: Context, *, resets: bool) -> int:
    """A kernel's failure shows only once a call has returned it."""
    code = context.last_errors.get(context.call.thread, Code.Success)
    if resets and code != context.sticky_error:
        context.last_errors[context.call.thread] = Code.Success
    return code


@serves("cudaGetErrorName", needs_the_device=False)
def _name(context: Context, code: Int32) -> int:
    return context.constant_string(errors.runtime_name(Code(code)) if code in _CODES else _UNKNOWN)


@serves("cudaGetErrorString", needs_the_device=False)
def _description(context: Context, code: Int32) -> int:
    return context.constant_string(errors.description(Code(code)) if code in _CODES else _UNKNOWN)


@serves("cuGetErrorName", needs_the_device=False, is_name=True)
@serves("cuGetErrorString", needs_the_device=False, is_name=False)
def _driver_text(context: Context, code: Int32, result: int, *, is_name: bool) -> None:
    if code not in _CODES:
        raise CudaError(Code.InvalidValue)
    text = errors.driver_name(Code(code)) if is_name else errors.description(Code(code))
    context.client.put(result, "Q", context.constant_string(text))


@serves("cuGetProcAddress_v2", "cudaGetDriverEntryPointByVersion", needs_the_device=False)
@serves("cudaGetDriverEntryPoint", needs_the_device=False, version=0)
@serves("cuGetProcAddress", needs_the_device=False, status=0)
def _entry_point(context: Context, name: int, result: int, version: Int32, flags: int, status: int) -> None:
    """The newest version that we have. Where CUDA 13 calls an older one by default, that is the one."""
    base = context.client.string(name)
    versions = [f"{base}_v{number}" for number in (4, 3, 2)] + [base]
    if base in ("cuCtxGetDevice", "cuCtxSynchronize", "cuLaunchHostFunc") and version < 13000:
        versions.reverse()
    known = [one for one in versions if one in ENTRIES] + [one for one in versions if one in exported_names()]
    suffixes = ["_ptsz", "_ptds", ""] if flags & _PER_THREAD else [""]
    found = [known[0] + suffix for suffix in suffixes if known and known[0] + suffix in exported_names()]
    context.client.put(result, "Q", context.client.symbol(found[0]) if found else 0)
    context.client.put_if_wanted(status, "i", not found)


@serves("cuGetExportTable", needs_the_device=False)
def _export_table(context: Context, result: int) -> int:
    """Its tables are not documented, and always refused.

    NVRTC goes on without them, and a static runtime cannot.
    """
    caller = file_at(context.client.pid, context.call.caller)
    if not os.path.basename(caller).startswith("libnvrtc"):
        check_runtime(caller)
    context.client.put(result, "Q", 0)
    return Code.NotSupported
