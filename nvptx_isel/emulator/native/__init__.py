"""Compile a typed subset of Python to machine code, with the LLVM in llvmlite.

The emulator's hot paths are written in that subset. They are compiled once and cached, and no kernel is ever
compiled. numba would cost a second to import, and minutes to compile this much code.

A function marked `@native` may use these, and means what it would mean in Python:

- `int` of 64 bits, which wraps; `bool`; `float`; and `Float32`. A shift takes its count modulo 64.
- `Struct`s, which are always references; `Pointer`s, whose index is not checked; and `List`s.
- Tuples, to return several values. A tuple of numbers in a module is a table.
- `if`, `while`, `assert`, and `for` over `range`, `unrolled`, `bits_of` or a `List`.
- The globals and the closure of the function, which are constants.
- `raise`, and calls of ordinary Python functions. These go back to the interpreter, and so are slow. Their
  arguments may be f-strings. An exception passes through native code to the Python that called it.
"""

from .exports import entry, handler
from .functions import inlined, native, seldom
from .heap import Heap
from .lists import List
from .structs import Pointer, Struct, inline
from .types import I16, I32, U8, U16, U32, Float32, Inline

__all__ = [
    "I16",
    "I32",
    "U8",
    "U16",
    "U32",
    "Float32",
    "Heap",
    "Inline",
    "List",
    "Pointer",
    "Struct",
    "entry",
    "handler",
    "inline",
    "inlined",
    "native",
    "seldom",
]
