"""Run the same IR on the emulator, and on the host through llvmlite.

The IR defines `void @each(ptr %row, ptr addrspace(3) %shared)`, which is called for each row of an array of
bytes and may change it. `%shared` has 64 bytes.
"""

import ctypes
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[Any]
MOST_ROWS = 64

_KERNEL = f"""
@slots = internal addrspace(3) global [{MOST_ROWS} x [64 x i8]] undef, align 16
define ptx_kernel void @all(ptr %rows, i64 %width) {{
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %number = zext i32 %thread to i64
  %offset = mul i64 %number, %width
  %row = getelementptr i8, ptr %rows, i64 %offset
  %shared = getelementptr [64 x i8], ptr addrspace(3) @slots, i32 %thread
  call void @each(ptr %row, ptr addrspace(3) %shared)
  ret void
}}
"""
# Not every libgcc has these. The double is rounded to odd on the way, so that it is rounded once.
_TO_BFLOAT = """
define half @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %top = lshr i32 %bits, 16
  %odd = and i32 %top, 1
  %bias = add i32 %odd, 32767
  %sum = add i32 %bits, %bias
  %rounded = lshr i32 %sum, 16
  %is_nan = fcmp uno float %x, 0.0
  %chosen = select i1 %is_nan, i32 32767, i32 %rounded
  %code = trunc i32 %chosen to i16
  %result = bitcast i16 %code to half
  ret half %result
}
define half @__truncdfbf2(double %x) {
  %bits = bitcast double %x to i64
  %low = and i64 %bits, 536870911
  %carry = add i64 %low, 536870911
  %sticky = or i64 %bits, %carry
  %odd = and i64 %sticky, -536870912
  %exact = bitcast i64 %odd to double
  %narrow = fptrunc double %exact to float
  %result = call half @__truncsfbf2(float %narrow)
  ret half %result
}
"""


def on_emulator(text: str, rows: Rows, compile_: Callable[[str], str]) -> Rows:
    from nvptx_isel.emulator import run  # The host's process does without it.

    rows = rows.copy()
    run(compile_(text + _KERNEL), [rows, rows.strides[0]], kernel="all", block=len(rows))
    return rows


def on_host(text: str, rows: Rows) -> Rows | None:
    """None if LLVM cannot compile it for the host. That may end the process, so it has one of its own."""
    child = subprocess.run([sys.executable, __file__], input=pickle.dumps((text, rows)), capture_output=True)
    return None if child.returncode else pickle.loads(child.stdout)


def _run_here(text: str, rows: Rows) -> None:
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.load_library_permanently("libgcc_s.so.1")
    module = llvm.parse_assembly(text + _TO_BFLOAT)
    module.verify()
    engine = llvm.create_mcjit_compiler(
        module, llvm.Target.from_default_triple().create_target_machine(opt=0)
    )
    engine.finalize_object()
    each = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(engine.get_function_address("each"))
    shared = np.zeros(64, np.uint8)
    for row in rows:
        each(row.ctypes.data, shared.ctypes.data)


if __name__ == "__main__":
    source, given = pickle.load(sys.stdin.buffer)
    given = given.copy()
    _run_here(source, given)
    pickle.dump(given, sys.stdout.buffer)
